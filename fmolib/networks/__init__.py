"""What every network needs: a weights file, a device, and speed on that device."""
