"""From a track to hits, bounces, line calls and km/h."""
