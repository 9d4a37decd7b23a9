"""Fit defenses to a model and its data, choose among them, and save the result."""
