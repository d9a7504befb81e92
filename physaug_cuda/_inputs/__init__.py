"""Finds the images in a sample, and opens what a caller gives as tensors."""
