"""Saving and loading models."""

import importlib.util
import json
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import SVC, LinearSVC

from benchmlml import InputError, fit_model, load_model
from benchmlml.modeling.file_import import unload_file
from benchmlml.modeling.trusted_types import is_trusted_type
from benchmlml.registry.discovery import get_registry
from tests.helpers.data import skip_test
from tests.helpers.tables import make_noise_frame, make_ticket_frame
from tests.modeling.write_model_fixtures import DIRECTORY, fit_tiny_model

ALGORITHMS = get_registry().algorithms.list_names()
PREDICT_ALL = """
import pathlib, sys, numpy, benchmlml
for path in pathlib.Path(sys.argv[1]).glob("*.model"):
    model = benchmlml.load_model(path)
    numpy.save(path.with_suffix(".npy"), [model.predict_scores(sys.argv[2]), model.predict(sys.argv[2])])
"""
OWN_ESTIMATOR = """
import pathlib
from sklearn.neighbors import KNeighborsClassifier

pathlib.Path(__file__).with_name("imported").touch()

class Nearest(KNeighborsClassifier):
    pass
"""


def is_installed(name):
    return all(map(importlib.util.find_spec, get_registry().algorithms[name].requires))


@pytest.fixture
def model_path(tmp_path):
    fit_model("ridge", make_noise_frame()).save(tmp_path / "noise.model")
    return tmp_path / "noise.model"


def test_every_shipped_algorithm_predicts_the_same_in_a_new_process(tmp_path):
    rows, expected = DIRECTORY / "rows.csv", {}
    for name in filter(is_installed, ALGORITHMS):
        model = fit_tiny_model(name)
        model.save(tmp_path / f"{name}.model")
        expected[name] = [model.predict_scores(rows), model.predict(rows)]
    subprocess.run([sys.executable, "-c", PREDICT_ALL, tmp_path, rows], check=True)
    for name, outputs in expected.items():
        assert_allclose(np.load(tmp_path / f"{name}.npy"), outputs, rtol=1e-12, atol=1e-14, err_msg=name)


@pytest.mark.parametrize("name", ALGORITHMS)
def test_model_of_format_1_gives_its_recorded_scores(name):
    if not is_installed(name):
        skip_test(f"The library of {name} is not installed")
    scores = load_model(DIRECTORY / f"{name}.model").predict_scores(DIRECTORY / "rows.csv")
    pd.testing.assert_frame_equal(scores, pd.read_csv(DIRECTORY / f"{name}.csv"), rtol=1e-4, atol=1e-5)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        SVC(),
        OneVsRestClassifier(SGDClassifier()),
        CalibratedClassifierCV(LinearSVC(), cv=2),
        RandomForestClassifier(2),
        HistGradientBoostingClassifier(max_iter=2),
        KNeighborsClassifier(),
        MLPClassifier((2,), max_iter=2),
        make_pipeline(SelectKBest(k=1), LogisticRegression()),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_scikit_learn_estimator_loads_without_trust(estimator, tmp_path):
    frame = make_noise_frame()
    model = fit_model(estimator, frame, threshold="top-1")
    model.save(tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert_array_equal(loaded.predict_scores(frame), model.predict_scores(frame))
    assert (loaded.predict(frame).sum(axis=1) >= 1).all()


def test_pipeline_on_the_raw_columns_is_saved(tmp_path):
    columns = make_column_transformer((TfidfVectorizer(), "message"), (OneHotEncoder(), ["channel"]))
    frame = make_ticket_frame()
    pipeline = make_pipeline(columns, OneVsRestClassifier(LogisticRegression()))
    fit_model(pipeline, frame).save(tmp_path / "model")
    expected = pipeline.fit(frame, frame["tags"].str.get_dummies(";")).predict(frame)
    assert_array_equal(load_model(tmp_path / "model").predict(frame.iloc[:, ::-1]), expected)


def test_own_estimator_is_imported_only_with_trust(tmp_path):
    (tmp_path / "own_estimator.py").write_text(OWN_ESTIMATOR)
    frame = make_noise_frame()
    model = fit_model(f"{tmp_path / 'own_estimator.py'}:Nearest", frame)
    model.save(tmp_path / "model")
    unload_file()
    (tmp_path / "imported").unlink()
    for trust in (False, ["another.Class"]):
        with pytest.raises(InputError, match=r"'own_estimator\.Nearest'.*--trust"):
            load_model(tmp_path / "model", trust=trust)
    assert not (tmp_path / "imported").exists()
    assert_array_equal(load_model(tmp_path / "model", trust=True).predict(frame), model.predict(frame))
    unload_file()
    (tmp_path / "own_estimator.py").unlink()
    with pytest.raises(InputError, match="needs the module 'own_estimator'"):
        load_model(tmp_path / "model", trust=True)


def test_function_in_a_scikit_learn_object_needs_trust(tmp_path):
    pipeline = make_pipeline(FunctionTransformer(np.nan_to_num), KNeighborsClassifier())
    fit_model(pipeline, make_noise_frame()).save(tmp_path / "model")
    with pytest.raises(InputError, match=r"numpy\.nan_to_num"):
        load_model(tmp_path / "model")


@pytest.mark.parametrize(
    "name",
    [
        "builtins.print",
        "functools.partial",
        "sklearn.datasets._base.load_files",
        "sklearn.pipeline.Pipeline.fit",
        "sklearn.base.defaultdict",
        "benchmlml.kit.arrays.dense",
        "benchmlml.kit.memory.psutil",
        "benchmlml.kit.absent.Class",
        "benchmlml.modeling.file_import.load_file",
        "benchmlml.modeling.estimator_spec.EstimatorSpec",
        "benchmlml.__main__.main",
        "benchmlml_baselines_other.Class",
    ],
)
def test_functions_and_imported_names_are_not_trusted(name):
    assert not is_trusted_type(name)


def test_state_that_cannot_be_loaded_is_rejected_when_saving(tmp_path):
    model = fit_model(
        make_pipeline(FunctionTransformer(lambda X: X), KNeighborsClassifier()), make_noise_frame()
    )
    with pytest.raises(InputError, match="cannot be saved"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[:-1],
        lambda content: content.replace(b"NUMPY", b"NUMPX"),
        lambda content: content.replace(b"benchmlml-model.json", b"something-other.json"),
        lambda content: pickle.dumps([1, 2]),
    ],
    ids=["empty", "half", "last byte", "corrupt array", "other archive", "pickle"],
)
def test_damaged_or_foreign_file_is_rejected(damage, model_path):
    model_path.write_bytes(damage(model_path.read_bytes()))
    with pytest.raises(InputError, match=r"noise\.model: .*not a benchmlml model file"):
        load_model(model_path)


def test_model_of_another_device_is_saved_for_the_cpu(tmp_path):
    model = fit_model("kernel-ridge", make_noise_frame())
    expected = model.predict_scores(make_noise_frame())
    model.estimator.device = "cuda:7"
    model.save(tmp_path / "model")
    assert model.estimator.device == "cuda:7"
    assert_array_equal(load_model(tmp_path / "model").predict_scores(make_noise_frame()), expected)


def test_later_format_is_rejected(tmp_path):
    with zipfile.ZipFile(tmp_path / "model", "w") as archive:
        archive.writestr("benchmlml-model.json", json.dumps({"format": 2}))
    with pytest.raises(InputError, match=r"has format 2.*Upgrade"):
        load_model(tmp_path / "model")


def test_only_a_model_file_is_replaced_without_force(model_path):
    model = load_model(model_path)
    assert model.versions["numpy"] == np.__version__
    model.save(model_path)
    model_path.write_text("size,weight\n")
    with pytest.raises(InputError, match="--force"):
        model.save(model_path)
    assert model_path.read_text() == "size,weight\n"
    model.save(model_path, force=True)
    assert load_model(model_path).label_names == ("label_a", "label_b", "label_c")
