"""Boards, submissions and their verification, through the command line and Python."""

import contextlib
import json
import shlex
import shutil
import sqlite3
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest
import tomli_w
from click.testing import CliRunner

import benchmlml
from benchmlml.api.board import draft_board, verify_submission, write_leaderboard
from benchmlml.cli import main
from benchmlml.evaluation.hookimpls import METRICS
from benchmlml.evaluation.scoring import apply_metrics, drop_missing_metrics
from benchmlml.execution.environment import get_machine_info
from benchmlml.registry.collection import Plugin
from benchmlml.registry.discovery import get_registry
from benchmlml.reporting.leaderboard.definition import read_board
from benchmlml.results.array_archive import pack_outputs
from benchmlml.results.records import JobResult, TaskDetails
from benchmlml.results.store import Store

AP = "average_precision"
FIRST, SECOND, EXTRA = DATASETS = [f"causal[rows={count}]" for count in (50, 60, 70)]
SETTINGS = {"folds": 2, "split": "random", "jobs": 1, "progress": False}
MODEL_SOURCE = """
import pathlib
from sklearn.neighbors import KNeighborsClassifier
pathlib.Path(__file__).with_name("imported").touch()
class Model(KNeighborsClassifier): pass
"""


def invoke(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """`base` is the maintainer's. `guest` adds a dataset, and selects its own metric and notes."""
    root = tmp_path_factory.mktemp("runs")
    (root / "model.py").write_text(MODEL_SOURCE)
    guest = {"metrics": ["hamming_loss"], "notes": ["The guest has won."]}
    (root / "guest.toml").write_text(
        tomli_w.dumps(guest | {"algorithms": ["ridge[alpha=100]"], "datasets": DATASETS})
    )
    benchmlml.run(["ridge", "prior"], [FIRST, SECOND], output=root / "base", **SETTINGS)
    benchmlml.run(experiment=root / "guest.toml", output=root / "guest", **SETTINGS)
    benchmlml.run(f"{root / 'model.py'}:Model[n_neighbors=3]", [FIRST], output=root / "own-code", **SETTINGS)
    variants = [f"shared-private[missing_views={rate},rows=50]" for rate in (0.2, 0.4)]
    benchmlml.run(["ridge", "prior"], variants, output=root / "tuned", tune=2, **SETTINGS)
    return root


@pytest.fixture
def board(runs, tmp_path, monkeypatch):
    """The drafted definition of `base`, in a current directory that has a copy of every run."""
    shutil.copytree(runs, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "BOARD.toml").write_text(draft_board("base"))
    return tomllib.loads((tmp_path / "BOARD.toml").read_text())


def save_board(board, *submissions, **track_changes):
    defaults = {"track": "defaults", "submitter": "Guest", "date": "2026-03-01"}
    tracks = board["tracks"] | {"defaults": board["tracks"]["defaults"] | track_changes}
    changes = {
        "tracks": tracks,
        "submissions": [*board["submissions"], *(defaults | item for item in submissions)],
    }
    Path("BOARD.toml").write_text(tomli_w.dumps(board | changes))


def publish(*sources, **options):
    """Return the page's text, and the JSON of its first ranking."""
    page = write_leaderboard(*(sources or ["BOARD.toml"]), output="site", **options)
    data = json.loads(page.with_name("leaderboard.json").read_text("utf-8"))
    return page.read_text("utf-8"), next(iter(data["tracks"].values())) if "tracks" in data else data


def list_failures(verification):
    return {step.check: step.explanation for step in verification.steps if step.status == "failed"}


def write_forged_store(source, target, *, change_run=lambda run: run, change_split=lambda split: split):
    """Write a consistent store with the first algorithm of `source`, whose scores are the test labels."""
    with Store(source) as store:
        run = change_run(store.read_runs()[0])
        datasets, splits = [], {}
        for entry in run.datasets:
            keys = []
            for key in entry.splits:
                split = change_split(store.read_split(key.key, entry.info.row_count))
                keys.append(key._replace(key=split.compute_key(entry.info.checksum, run.protocol.seed)))
                splits[keys[-1].key] = split
            datasets.append(replace(entry, splits=keys))
    results = []
    for key, split in splits.items():
        Y = split.test_labels
        details = TaskDetails(
            fit_seconds=0.1, metrics=drop_missing_metrics(apply_metrics(METRICS, Y, Y * 1.0, Y))
        )
        result = JobResult("ok", get_machine_info(None), details, pack_outputs(Y * 1.0, Y))
        results.append(((run.algorithms[0].info.key, key), result))
    with Store(target, create=True) as store:
        run_number = store.add_run(
            replace(run, algorithms=run.algorithms[:1], datasets=datasets), splits, "", "{}"
        )
        store.add_results(run_number, results)


def test_a_submission_changes_neither_the_datasets_nor_the_metrics_nor_the_text(board):
    submission = {"runs": "guest", "display_name": "Heavy <b>", "code": "https://example.org/heavy"}
    save_board(board, submission, metrics=[AP, "top_k_auc"])
    page, data = publish()
    assert set(data["overall"]) == set(data["ratings"]) == {"ridge", "prior", "ridge[alpha=100]"}
    assert {name: values["datasets"] for name, values in data["metrics"].items()} == {
        AP: [FIRST, SECOND],
        "top_k_auc": [FIRST, SECOND],
    }
    assert data["entries"]["ridge[alpha=100]"]["submitter"] == "Guest"
    assert "has won" not in page + json.dumps(data)
    for text in ("Heavy &lt;b&gt;", "by Guest on 2026-03-01", 'href="https://example.org/heavy"'):
        assert text in page


def test_without_a_board_a_later_directory_changes_no_metric_and_adds_no_text(board):
    page, data = publish("base", "guest")
    assert list(data["metrics"]) == [metric.name for metric in METRICS]
    assert (len(data["overall"]), data["unranked_datasets"]) == (3, [EXTRA])
    assert "has won" not in page
    assert "has won" in publish("guest")[0]


@pytest.mark.parametrize("source", ["BOARD.toml", "base"])
def test_installing_a_metric_moves_no_rank(board, source, monkeypatch):
    expected = publish(source)[1]["overall"]
    metric = benchmlml.Metric("negatives", lambda Y, scores, predictions: -predictions.sum(), True)
    monkeypatch.setitem(
        get_registry().metrics._registrations, metric.name, [(metric, Plugin("a", "a", "1", "a"))]
    )
    assert publish(source)[1]["overall"] == expected
    assert list(publish(source, metrics="negatives")[1]["metrics"]) == ["negatives"]


def test_a_partial_submission_is_listed_with_its_reason_and_removes_no_dataset(board):
    name = "model.py:Model[n_neighbors=3]"
    save_board(board, {"runs": "own-code"})
    assert SECOND in list_failures(verify_submission("own-code", board="BOARD.toml"))["completeness"]
    omissions = [{"algorithms": [name], "datasets": [SECOND], "reason": "Too slow."}]
    save_board(board, {"runs": "own-code"}, not_run=[*omissions, {"algorithms": ["x"], "reason": "No GPU."}])
    assert verify_submission("own-code", board="BOARD.toml").passed
    page, data = publish()
    assert (data["unranked"], data["unranked_datasets"]) == ([name], [])
    assert '"status":"not run","failed":false,"reason":"Too slow."' in page
    assert "x: No GPU." in page


def test_the_directories_of_one_submission_merge_and_a_repeated_name_gets_its_submitter(board):
    for name, dataset in (("part-1", FIRST), ("part-2", SECOND)):
        benchmlml.run("ridge", dataset, output=name, **SETTINGS)
    save_board(board, {"runs": ["part-1", "part-2"]})
    assert verify_submission("part-1", board="BOARD.toml").passed
    overall = publish()[1]["overall"]
    assert overall["ridge (Guest)"] == overall["ridge"]


def test_conflicting_directories_of_one_submission_are_rejected(board, tmp_path):
    write_forged_store(tmp_path / "guest", tmp_path / "forged")
    save_board(board, {"runs": ["guest", "forged"]})
    assert "Remove one of them" in invoke("leaderboard", "BOARD.toml", "-o", "site", status=2).stderr


def test_the_published_command_reproduces_a_valid_submission(board):
    save_board(board, {"runs": "guest"})
    command = shlex.split(publish()[1]["entries"]["ridge[alpha=100]"]["command"])
    invoke(*command[1:], "--jobs", 1, "-o", "again")
    save_board(board, {"runs": ["guest", "again"]})  # Their metrics must be equal to merge.
    assert verify_submission("again", board="BOARD.toml").passed
    assert "ridge[alpha=100]" in publish()[1]["overall"]


def test_tracks_have_their_own_protocols_datasets_and_quoted_figures(board, tmp_path, open_page):
    board = tomllib.loads(invoke("new-board", "base", "tuned").stdout)
    dataset = next(iter(board["tracks"]["incomplete"]["datasets"]))
    (tmp_path / "quoted.csv").write_text(
        f'algorithm,dataset,metric,mean,source\nX,"{dataset}",{AP},0.99,A paper\n'
    )
    board["tracks"]["incomplete"]["quoted"] = "quoted.csv"
    board["tracks"]["empty"] = board["tracks"]["defaults"] | {"title": "Empty"}
    save_board(board)
    assert (
        "'incomplete'" in invoke("verify", "tuned", "--board", "BOARD.toml", "--rerun", 1, "--jobs", 1).stdout
    )
    assert (
        "tune is 2, expected 0"
        in invoke("verify", "tuned", "--board=BOARD.toml", "--track=defaults", status=1).stdout
    )

    page = open_page(write_leaderboard("BOARD.toml", output=tmp_path / "site"))
    page.get_by_label("Track").focus()
    page.keyboard.press("ArrowDown")
    assert page.locator("#quoted tbody tr > *").first.text_content() == "X"
    assert page.locator("#quoted tbody td").all_text_contents() == ["0.990", "A paper"]
    assert page.url.endswith("#track=incomplete")
    assert page.locator("#ranking tbody tr").count() == 2
    assert "on 1 dataset" in page.locator("#rank-chart-note").text_content()
    assert sorted(page.locator("#ranking tbody td:is(.refitted, .rescored)").all_text_contents()) == [
        "refitted",
        "rescored",
    ]
    assert page.locator("h2:visible").all_text_contents()[-2:] == [
        "Entries: Incomplete",
        "Protocol: Incomplete",
    ]
    page.get_by_label("Track").select_option("empty")
    page.wait_for_selector("text=Nothing is ranked")

    invoke("leaderboard", "BOARD.toml", "-a", "ridge=Ridge regression", "-d", FIRST, "-o", "site")
    tracks = json.loads((tmp_path / "site/leaderboard.json").read_text("utf-8"))["tracks"]
    assert {name: list(track["overall"]) for name, track in tracks.items()} == {
        "defaults": ["Ridge regression"]
    }


def test_refits_are_recorded_beside_the_board_and_lapse_when_the_results_change(board, tmp_path):
    save_board(board, {"runs": "guest"})
    content = (tmp_path / "guest/results.sqlite").read_bytes()
    output = invoke("verify", "guest", "--board", "BOARD.toml", "--rerun", 2, "--jobs", 1).stdout
    assert output.count("passed   refit") == 2
    assert f"does not pin them: {EXTRA}" in output
    assert (tmp_path / "guest/results.sqlite").read_bytes() == content
    page, data = publish()
    assert [entry["verification"] for entry in data["entries"].values()] == [
        "rescored",
        "rescored",
        "refitted",
    ]
    assert "refitted 2 tasks" in page

    write_forged_store(tmp_path / "guest", tmp_path / "forged")
    save_board(board, {"runs": "forged"})
    assert verify_submission("forged", board="BOARD.toml").passed
    assert publish()[1]["entries"]["ridge[alpha=100]"]["verification"] == "rescored"
    assert (
        "differs by"
        in invoke("verify", "forged", "--board=BOARD.toml", "--rerun=1", "--jobs=1", status=1).stdout
    )
    assert publish()[1]["entries"]["ridge[alpha=100]"]["verification"] == "refit differs"


def test_refits_are_spread_over_the_algorithms_and_need_no_board(board):
    steps = verify_submission("base", rerun=2, datasets=FIRST, seed=0, jobs=1).steps
    subjects = sorted(step.explanation.partition(",")[0] for step in steps if step.check == "refit")
    assert subjects == [f"prior on {FIRST}", f"ridge on {FIRST}"]
    assert [step.status for step in steps] == ["skipped", "passed", "passed", "passed"]


def test_code_that_a_submission_names_runs_only_if_the_maintainer_names_it(board, runs):
    (marker := runs / "imported").unlink()
    save_board(board, {"runs": "own-code"})
    publish()
    output = invoke("verify", "own-code", "--rerun", 1, status=1).stdout
    assert "not an installed, registered algorithm" in output
    assert not marker.exists()
    estimator = f"model.py:Model[n_neighbors=3]={runs / 'model.py'}:Model"
    assert (
        "passed   refit"
        in invoke("verify", "own-code", "--rerun=1", "--jobs=1", "--estimator", estimator).stdout
    )
    assert marker.exists()


@pytest.mark.parametrize("pins_splits", [True, False])
def test_other_test_labels_under_the_pinned_checksum_are_rejected(board, tmp_path, pins_splits):
    datasets = {
        name: pin if pins_splits else pin["checksum"]
        for name, pin in board["tracks"]["defaults"]["datasets"].items()
    }
    save_board(board, {"runs": "forged"}, datasets=datasets)
    write_forged_store(
        tmp_path / "guest",
        tmp_path / "forged",
        change_split=lambda split: replace(split, test_labels=~split.test_labels),
    )
    assert verify_submission("guest", board="BOARD.toml").passed
    assert (
        "are not the pinned ones" in list_failures(verify_submission("forged", board="BOARD.toml"))["board"]
    )
    assert "are not the pinned ones" in invoke("leaderboard", "BOARD.toml", "-o", "site", status=2).stderr


def test_a_submissions_dataset_text_is_not_published(board, tmp_path):
    def add_text(run):
        text = {"citation": "Guest text", "notes": ["Guest text"], "variant_of": "Guest text"}
        return replace(
            run, datasets=[replace(item, info=replace(item.info, **text)) for item in run.datasets]
        )

    write_forged_store(tmp_path / "guest", tmp_path / "forged", change_run=add_text)
    save_board(board | {"submissions": []}, {"runs": "forged"})
    page, data = publish()
    assert "Guest text" not in page + json.dumps(data)


def test_other_data_under_a_pinned_name_is_rejected(board):
    datasets = board["tracks"]["defaults"]["datasets"]
    save_board(board, datasets=datasets | {FIRST: datasets[FIRST] | {"checksum": "0" * 64}})
    explanation = list_failures(verify_submission("guest", board="BOARD.toml"))["board"]
    assert "expected 000000000000" in explanation
    assert "benchmlml run -a ALGORITHM" in explanation


def test_an_edited_number_fails_verification_and_is_not_published(board, tmp_path):
    with contextlib.closing(sqlite3.connect("base/results.sqlite")) as connection, connection:
        connection.execute("UPDATE results SET record = json_set(record, '$.metrics.macro_f1', 0.999)")
    assert "failed   metrics       The stored macro_f1" in invoke("verify", "base", status=1).stdout
    for source in ("base", "BOARD.toml"):
        assert "macro_f1" in invoke("leaderboard", source, "-o", "site", status=2).stderr
    assert not (tmp_path / "site").exists()


def test_the_site_is_written_beside_other_files(board, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/CNAME").write_text("example.org")
    invoke("leaderboard", "base", "--metric", "one_error", "--title", "Our board", "-o", "site")
    assert {path.name for path in tmp_path.glob("site/[!.]*")} == {"CNAME", "index.html", "leaderboard.json"}
    assert "<h1>Our board</h1>" in (tmp_path / "site/index.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("submission", "cause"),
    [
        ({"runs": "absent"}, "absent holds no results"),
        ({"runs": "guest", "algorithms": ["ridge[alpha=10]"]}, "Did you mean 'ridge[alpha=100]'"),
        ({"runs": "base", "display_name": "Both"}, "one `display_name` for ridge and prior"),
        ({"runs": "tuned"}, "tune is 2, expected 0"),
    ],
)
def test_an_invalid_submission_is_rejected_with_its_cause(board, submission, cause):
    save_board(board, submission)
    assert cause in invoke("leaderboard", "BOARD.toml", "-o", "site", status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["verify", "absent"], "holds no results"),
        (["verify", "base", "--rerun", "-1"], "rerun must be"),
        (["verify", "base", "--tolerance", "nan"], "tolerance must be"),
        (["verify", "base", "--track", "tuned"], "needs a board"),
        (["verify", "base", "--board", "absent.toml"], "Cannot read absent.toml"),
        (["verify", "base", "--board", "BOARD.toml", "--track", "default"], "Did you mean 'defaults'"),
        (["verify", "base", "--estimator", "ridge"], "NAME=ALGORITHM"),
        (["verify", "base", "--rerun", "1", "-a", "ridg"], "Did you mean 'ridge'"),
        (["leaderboard", "BOARD.toml", "base", "-o", "site"], "alone"),
        (["leaderboard", "base", "-a", "ridg", "-o", "site"], "Did you mean 'ridge'"),
    ],
)
def test_wrong_usage_exits_with_2(board, arguments, cause):
    assert cause in invoke(*arguments, status=2).stderr


DATASET_LINE = f'datasets = {{ birds = "{"a" * 64}" }}\n'
SUBMISSION_TABLE = '[[submissions]]\nruns = "a"\nsubmitter = "A"\ndate = 2026-03-01\n'


def test_a_track_inherits_from_the_top_level(tmp_path):
    text = (
        DATASET_LINE
        + "protocol = { folds = 3 }\n[tracks.defaults]\n[tracks.tuned]\nprotocol = { tune = 9 }\n"
    )
    (tmp_path / "board.toml").write_text(text.replace("\n", "\r\n"), encoding="utf-8-sig", newline="")
    track = read_board(tmp_path / "board.toml").tracks["tuned"]
    assert (track.protocol.folds, track.protocol.tune, track.datasets["birds"].source) == (3, 9, "birds")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "`datasets` is empty"),
        ("title = ", "Invalid value"),
        ("a = " + "[" * 5000, "nested too deeply"),
        (DATASET_LINE + 'titel = "x"', "unknown field `titel`"),
        (DATASET_LINE + 'metrics = ["macro_f2"]', "Did you mean 'macro_f1'"),
        (DATASET_LINE + "[tracks.a.protocol]\nfold = 3", "track 'a': Unknown protocol option 'fold'"),
        (DATASET_LINE + "[protocol]\nfolds = 1", "folds must be"),
        ('[datasets]\nbirds = "abc"', "dataset 'birds'"),
        (f'[datasets]\na = "{"a" * 64}"\nb = {{ checksum = "{"a" * 64}", source = "a" }}', "are duplicates"),
        (DATASET_LINE + SUBMISSION_TABLE + 'code = "javascript:alert(1)"', "submissions[0].code"),
        (DATASET_LINE + SUBMISSION_TABLE + 'track = "tuned"', "Unknown track 'tuned'"),
        (DATASET_LINE + "[tracks.a]\n[tracks.b]\n" + SUBMISSION_TABLE, "needs the key `track`"),
        (DATASET_LINE + '[[submissions]]\nruns = "a"', "missing required field `submitter`"),
    ],
    ids=lambda value: value[-20:],
)
def test_an_invalid_board_is_rejected_with_its_cause(tmp_path, text, cause):
    (tmp_path / "BOARD.toml").write_text(text)
    assert cause in invoke("leaderboard", tmp_path / "BOARD.toml", "-o", tmp_path, status=2).stderr
