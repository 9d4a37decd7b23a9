"""Fit the backstop's evidence to a guard's rows."""
