"""A run's private checkout."""
