"""Splits, scaling, tuning and metrics. One task is one algorithm on one fold of one dataset."""
