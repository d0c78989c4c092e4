"""A run's record from its firing to its end, and what people do to it."""
