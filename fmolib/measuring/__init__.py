"""The geometry and physics behind `fmolib.measures`."""
