"""Drawing legal cases at random, and shrinking those that fail."""
