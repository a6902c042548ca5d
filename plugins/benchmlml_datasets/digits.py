"""scikit-learn's handwritten digits as a multi-label problem. Features come from one image alone."""

import numpy as np
from sklearn.datasets import load_digits

from benchmlml import Dataset
from benchmlml.kit import Array
from benchmlml_datasets.options import check_option

_ROW_COUNT = 1797
_DIGITS_BY_SEGMENT = {
    "top": (0, 2, 3, 5, 6, 7, 8, 9),
    "upper-right": (0, 1, 2, 3, 4, 7, 8, 9),
    "lower-right": (0, 1, 3, 4, 5, 6, 7, 8, 9),
    "bottom": (0, 2, 3, 5, 6, 8, 9),
    "lower-left": (0, 2, 6, 8),
    "upper-left": (0, 4, 5, 6, 8, 9),
    "middle": (2, 3, 4, 5, 6, 8, 9),
}
_DIRECTION_COUNT = 8


def load_pixels(rows: int = _ROW_COUNT) -> Dataset:
    """Return the 64 pixels of each image, between 0 and 1."""
    images, Y = _load_images(rows)
    return Dataset(images.reshape(rows, -1), Y, name="digits", label_names=tuple(_DIGITS_BY_SEGMENT))


def load_views(rows: int = _ROW_COUNT) -> Dataset:
    """Return three views of 16, 32 and 24 columns, none of which determines the image."""
    images, Y = _load_images(rows)
    profiles = np.hstack([images.mean(axis=1), images.mean(axis=2)])
    # Horizontal frequencies 1 to 3 have no mirror image among themselves, so no column repeats.
    spectrum = np.abs(np.fft.rfft2(images, norm="ortho"))[:, :, 1:4].reshape(rows, -1)
    views = [profiles, _compute_edge_histograms(images), spectrum]
    return Dataset(views, Y, name="digits-mv", label_names=tuple(_DIGITS_BY_SEGMENT))


def _load_images(rows: int) -> tuple[Array, Array]:
    check_option("rows", rows, high=_ROW_COUNT)
    digits = load_digits()
    Y = np.column_stack(
        [np.isin(digits.target[:rows], segment_digits) for segment_digits in _DIGITS_BY_SEGMENT.values()]
    )
    return digits.images[:rows] / 16, Y.astype(np.int64)


def _compute_edge_histograms(images: Array) -> Array:
    """Return the mean gradient strength in each direction, for each quarter of each image."""
    down, right = np.gradient(images, axis=(1, 2))
    direction = np.rint(np.arctan2(down, right) * _DIRECTION_COUNT / (2 * np.pi)) % _DIRECTION_COUNT
    strength = np.hypot(down, right)[..., None] * (direction[..., None] == np.arange(_DIRECTION_COUNT))
    return strength.reshape(-1, 2, 4, 2, 4, _DIRECTION_COUNT).mean(axis=(2, 4)).reshape(len(images), -1)
