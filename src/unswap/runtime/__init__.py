"""Turns many token sequences into few fast forward passes."""
