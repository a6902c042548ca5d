"""Fits the random methods from the fixed start of the reference scores."""

import numpy as np


def make_fixed_start(*shapes):
    ends = np.cumsum([row_count * column_count for row_count, column_count in shapes])
    t = np.arange(1, ends[-1] + 1)
    parts = np.split(0.01 + 0.98 * (7919 * t**2 % 10007) / 10007, ends[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


def fit_from_fixed_start(model, X, Y, **masks):
    """Fit `model` with the fixed start in place of its random one, and return that start."""
    start = []

    def draw_start(*shapes):
        start.extend(make_fixed_start(*shapes))
        return start

    model._draw_start = draw_start
    model.fit(X, Y, **masks)
    return start
