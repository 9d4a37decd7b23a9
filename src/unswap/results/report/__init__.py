"""Runs as a person or another tool wants to see them."""
