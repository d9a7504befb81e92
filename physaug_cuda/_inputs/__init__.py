"""Finds the images in a sample."""
