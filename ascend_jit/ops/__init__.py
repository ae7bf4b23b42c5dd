"""Ready-made operations on arrays."""
