"""Real data and reference scores for the tests."""

import functools
import os
from pathlib import Path

import numpy as np
import pytest

import benchmlml
from benchmlml.modeling.preprocessing.imputation import compute_observed_means, impute_values
from benchmlml.modeling.preprocessing.scaling import fit_scaler

TESTS = Path(__file__).parents[1]


def skip_test(reason):
    """Skip the test. tests/conftest.py turns that into a failure where everything must be present."""
    pytest.skip(reason)


def _get_directory(variable, content):
    directory = os.environ.get(variable)
    if not directory or not Path(directory).is_dir():
        skip_test(f"{variable} does not name a directory with {content}")
    return Path(directory).resolve()


def get_catalogue_directory():
    return _get_directory("BENCHMLML_DATA", "the catalogue's files")


def get_formats_directory():
    return _get_directory("BENCHMLML_TEST_FORMATS", "real files in each format")


@functools.cache
def load_real_dataset(name):
    """Load a catalogue dataset from local files only."""
    get_catalogue_directory()
    return benchmlml.load_dataset(name)


def make_reference_split(data):
    """Return X and Y for training, then for testing; the test rows have an index divisible by 5."""
    is_test = np.arange(len(data.Y)) % 5 == 0
    return data.X[~is_test], data.Y[~is_test], data.X[is_test], data.Y[is_test]


def scale_split(train, test, views, method):
    """Impute and scale both matrices, possibly in place, with the statistics of `train`."""
    means = compute_observed_means(train)
    train, test = impute_values(train, means), impute_values(test, means)
    scaler = fit_scaler(train, views, method)
    return scaler.transform(train), scaler.transform(test)


@functools.cache
def load_reference_input(name):
    """Return the reference split of the data behind `golden/*-<name>*.csv`."""
    if name == "emotions":
        path = get_formats_directory() / "mat/emotions-train-targets.mat"
        return make_reference_split(benchmlml.load_dataset(path))
    return make_reference_split(load_real_dataset({"birds": "birds-20"}.get(name, name)))


def load_reference_scores(name):
    return np.loadtxt(TESTS / "golden" / f"{name}.csv", delimiter=",")


def compute_raw_scores(model, X):
    """Return scores as the reference files hold them: not centred on the threshold."""
    return model.decision_function(X) + model.threshold_
