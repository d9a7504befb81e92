"""Draws as the operators take them, and as a file holds them."""
