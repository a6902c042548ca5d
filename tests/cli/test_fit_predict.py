"""`benchmlml fit` and `benchmlml predict`."""

import csv
import io

import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

from benchmlml import load_model
from benchmlml.cli import main
from tests.helpers.tables import make_noise_frame, make_ticket_frame


def invoke_command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_predict_prints_identifiers_and_one_column_per_label():
    make_ticket_frame().to_csv("tickets.csv", index=False)
    new = make_ticket_frame(5, seed=1).assign(ticket_id=["007", "8", "-9", "10", "11"])
    new.iloc[:, ::-1].to_csv("new.csv", index=False)
    result = invoke_command("fit", "ridge", "tickets.csv", "-o", "model", "--threshold", "top-1", "--tune", 2)
    assert (result.exit_code, "Took 'message' as text" in result.stderr) == (0, True)
    header, *rows = csv.reader(io.StringIO(invoke_command("predict", "model", "new.csv").stdout))
    assert header == ["ticket_id", "billing", "login", "outage"]
    assert [row[0] for row in rows] == new["ticket_id"].tolist()
    assert all(sorted(row[1:]) == ["0", "0", "1"] for row in rows)
    output = io.StringIO(invoke_command("predict", "model", "new.csv", "--scores").stdout)
    scores = pd.read_csv(output, index_col=0)
    assert_allclose(scores, load_model("model").predict_scores(new), rtol=1e-13)


def test_names_and_identifiers_do_not_become_formulas():
    frame = make_noise_frame(12).set_axis(["size", "weight", "=1+1", "@a", "b,c"], axis=1)
    frame.to_csv("train.csv", index=False)
    frame[:3].assign(id=["=2+2", 'a,"b"', " +x"]).to_csv("new.csv", index=False)
    invoke_command("fit", "prior", "train.csv", "--labels=-3", "-o", "model")
    header, *rows = csv.reader(io.StringIO(invoke_command("predict", "model", "new.csv").stdout))
    assert header == ["id", "'=1+1", "'@a", "b,c"]
    assert [row[0].replace(" ", "") for row in rows] == ["'=2+2", 'a,"b"', "'+x"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", "prior", "train.csv", "-o", "train.csv"], "not a model file"),
        (["fit", "prior", "train.csv", "-o", "absent/model"], "no directory absent"),
        (["fit", "prior", "train.csv", "-o", "."], "not a regular file"),
        (["fit", "cdmm[alpha2=1]", "train.csv", "-o", "other"], "alpha2"),
        (["predict", "train.csv", "train.csv"], "not a benchmlml model file"),
        (["predict", "absent", "train.csv"], "absent: No such file"),
        (["predict", "model", "absent.csv"], "no such file"),
        (["predict", "model", "narrow.csv"], "narrow.csv: The new rows lack the column 'weight'"),
    ],
)
def test_invalid_usage_exits_with_2_and_prints_no_result(arguments, message):
    make_noise_frame().to_csv("train.csv", index=False)
    make_noise_frame().drop(columns="weight").to_csv("narrow.csv", index=False)
    invoke_command("fit", "prior", "train.csv", "-o", "model")
    result = invoke_command(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert pd.read_csv("train.csv").shape == (60, 5)
