"""A run's settings: their fields, their checks and their files."""
