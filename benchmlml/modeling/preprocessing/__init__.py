"""Transformations that are fitted on the training rows."""
