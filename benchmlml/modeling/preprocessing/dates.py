"""Calendar features of a date column."""

import numpy as np
import pandas as pd

from benchmlml.kit.arrays import Array


class DateEncoder:
    """Encodes dates as the year, the weekday (one-hot), and the phase of the year, the month and the day.

    Attributes
    ----------
    selected_ : ndarray of bool
        The calendar features that vary among the training rows; only the year if none does.
    """

    def fit_transform(self, column: pd.Series) -> Array:
        """Fit on `column`, a Series of datetime64, and return its features."""
        features = _compute_calendar_features(column)
        observed = features[column.notna().to_numpy()]
        self.selected_ = (observed != observed[:1]).any(axis=0)
        self.selected_[0] |= not self.selected_.any()
        return features[:, self.selected_]

    def transform(self, column: pd.Series) -> Array:
        """Return the features of `column`, of shape (n_rows, n_selected); NaN where a date is missing."""
        return _compute_calendar_features(column)[:, self.selected_]


def _compute_calendar_features(column: pd.Series) -> Array:
    dates = column.dt
    phases = np.column_stack(
        [(dates.month - 1) / 12, (dates.day - 1) / dates.days_in_month, (dates.hour + dates.minute / 60) / 24]
    )
    weekdays = dates.day_of_week.to_numpy()[:, None] == np.arange(7)
    features = np.column_stack([dates.year, weekdays, np.sin(2 * np.pi * phases), np.cos(2 * np.pi * phases)])
    features[column.isna().to_numpy()] = np.nan
    return features
