"""The default tracker, which goes beyond the paper: StreakNet finds candidates, and a linker makes them flights."""
