"""The paper's Tables I and II: its printed numbers, and how ours are measured."""
