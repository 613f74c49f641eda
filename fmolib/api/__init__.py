"""What users call. `fmolib` itself offers each of these by name."""
