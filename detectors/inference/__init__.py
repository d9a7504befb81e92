"""Runs a trained detector: on images, for explanations, and as an exported program."""
