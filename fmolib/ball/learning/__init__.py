"""What the default tracker's networks learn from: painted balls, and what earlier networks found in footage."""
