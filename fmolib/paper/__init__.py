"""Zita and Šroubek's method. Read `enet`, `recipes`, `detector`, `blobs` and `kalman`; `synthesis` makes its data."""
