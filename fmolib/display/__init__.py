"""Overlays, pictures, plots and widgets."""
