"""Text vectorisation and `benchmlml predict`, against bare scikit-learn pipelines."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import OneHotEncoder

import benchmlml
from benchmlml.modeling.preprocessing import text
from benchmlml.reporting.prediction_csv import write_predictions

LABELS = [f"label_{index}" for index in range(10)]
NUMBERS = [f"x{index}" for index in range(20)]
MEASURE_PEAK = """
import pathlib, re, sys
from benchmlml.cli import main
main(["predict", *sys.argv[1:]], standalone_mode=False)
print(re.search(r"VmHWM:\\s*([0-9]+)", pathlib.Path("/proc/self/status").read_text())[1], file=sys.stderr)
"""


class RidgeScorer(Ridge):
    """Ridge regression on the 0/1 labels, so that both sides of a comparison fit the same model."""

    def decision_function(self, X):
        return super().predict(X)

    def predict(self, X):
        return super().predict(X) > 0.5


def make_texts(row_count, generator):
    """Return sentences of 15 words, drawn by Zipf's law from 20,000 random words."""
    letters = np.random.default_rng(0).choice(list("etaoinshrdlucmfw"), (20_000, 9))
    words = np.array(["".join(row[: 3 + index % 7]) for index, row in enumerate(letters)])
    return [" ".join(row) for row in words[generator.zipf(1.2, (row_count, 15)) % len(words)]]


def make_frame(row_count, has_text, seed):
    generator = np.random.default_rng(seed)
    frame = pd.DataFrame(generator.normal(size=(row_count, len(NUMBERS))).round(4), columns=NUMBERS)
    frame.insert(0, "id", np.arange(row_count))
    frame["channel"] = generator.choice(["chat", "email", "phone", "web"], row_count)
    if has_text:
        frame["message"] = make_texts(row_count, generator)
    return frame.assign(**dict(zip(LABELS, generator.integers(0, 2, (len(LABELS), row_count)), strict=True)))


def make_vectorizer():
    options = {"min_df": 2, "sublinear_tf": True}
    return make_union(
        TfidfVectorizer(token_pattern=r"\w+", ngram_range=(1, 2), **options),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), **options),
    )


def test_text_vectorisation(side_by_side):
    texts, matrices = pd.Series(make_texts(5000, np.random.default_rng(1))), {}

    def vectorise_uncached():
        text._cache.clear()
        matrices["actual"] = text.TextEncoder().fit_transform(texts)

    def vectorise_with_scikit_learn():
        matrices["expected"] = make_vectorizer().fit_transform(texts)

    side_by_side(
        "Tables", "TF-IDF of 5,000 texts", vectorise_uncached, vectorise_with_scikit_learn, at_least=2
    )
    assert abs(matrices["actual"] - matrices["expected"]).max() < 1e-12


@pytest.mark.parametrize(
    ("has_text", "row_count"), [(False, 200_000), (True, 10_000)], ids=["numbers", "text"]
)
def test_predict(has_text, row_count, side_by_side, tmp_path):
    training, path, outputs = make_frame(2000, has_text, seed=0), tmp_path / "new.csv", {}
    make_frame(row_count, has_text, seed=1).drop(columns=LABELS).to_csv(path, index=False)
    estimator = RidgeScorer(solver="lsqr", tol=1e-10)
    model = benchmlml.fit_model(estimator, training, scale="none")
    encoders = [("passthrough", NUMBERS), (OneHotEncoder(), ["channel"])]
    encoders += [(make_vectorizer(), "message")] * has_text
    pipeline = make_pipeline(make_column_transformer(*encoders), estimator).fit(training, training[LABELS])

    def predict():
        write_predictions(model, path, outputs.setdefault("actual", [io.BytesIO()])[-1])
        outputs["actual"].append(io.BytesIO())

    def predict_with_scikit_learn():
        rows = pd.read_csv(path, index_col="id")
        outputs["expected"] = pd.DataFrame(
            pipeline.predict(rows).astype(np.int8), rows.index, LABELS
        ).to_csv()

    case = f"predict, {row_count:,} rows{' with text' * has_text}"
    side_by_side("Tables", case, predict, predict_with_scikit_learn, at_most=1.2)
    assert outputs["actual"][0].getvalue().decode() == outputs["expected"]
    assert_allclose(model.predict_scores(training), pipeline.decision_function(training), atol=1e-6)


@pytest.mark.skipif(sys.platform != "linux", reason="The peak is read from /proc")
def test_memory_of_predict(figure, benchmark, tmp_path):
    benchmlml.fit_model("ridge", make_frame(2000, False, seed=0)).save(tmp_path / "model")
    header, body = make_frame(50_000, False, seed=1).to_csv(index=False).split("\n", 1)

    def measure_peak_memory(repeat_count):
        with (tmp_path / "new.csv").open("w") as stream:
            stream.writelines([f"{header}\n", *[body] * repeat_count])
        command = [sys.executable, "-c", MEASURE_PEAK, tmp_path / "model", tmp_path / "new.csv"]
        result = subprocess.run(command, capture_output=True, check=True)
        assert result.stdout.count(b"\n") == 1 + 50_000 * repeat_count
        return int(result.stderr) / 1024

    small, large = measure_peak_memory(4), benchmark.pedantic(measure_peak_memory, (20,))
    detail = f"{large:.0f} MB against {small:.0f} MB"
    figure("Tables", "memory, 1,000,000 / 200,000 rows", large / small, "x", at_most=1.1, detail=detail)
