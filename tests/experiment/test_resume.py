import json
import tomllib

from tests.helpers.workspace import SMALL, drop_timing_columns


def test_only_what_is_missing_is_run(workspace):
    assert "4 to run" in workspace.run_models("A", "B", extra=["--dry-run"]).stdout
    assert not (workspace.directory / "out").exists()
    workspace.run_models("A", "B")
    assert workspace.count_new_fits() == {"A": 2, "B": 2}
    workspace.run_models("B", "A")
    assert (
        "6 tasks: 4 already done, 2 to run" in workspace.run_models("C", "A", "B", extra=["--dry-run"]).stdout
    )
    assert not workspace.count_new_fits()
    workspace.run_models("C", "A", "B", extra=["--jobs", 1])
    assert workspace.count_new_fits() == {"C": 2}


def test_a_changed_helper_reruns_and_the_old_results_are_kept_but_not_shown(workspace):
    workspace.run_models("A", "A[k=1]")
    before = workspace.export_rows()
    workspace.count_new_fits()
    workspace.write_file("helper.py", "NOISE = 9\n")
    workspace.run_models("A")
    assert workspace.count_new_fits() == {"A": 2}
    after = workspace.export_rows()
    assert [row["algorithm"] for row in after] == ["models.py:A"] * 2
    assert after[0]["average_precision"] != before[0]["average_precision"]
    assert "4 earlier tasks" in workspace.run_command("report", "out").stdout
    workspace.write_file("helper.py", "NOISE = 1\n")
    workspace.run_models("A", "A[k=1]")
    assert not workspace.count_new_fits()
    assert workspace.export_rows() == before


def test_other_data_under_one_name_and_other_settings_are_run_again(workspace):
    def make_table(first):
        return "x,y,label_a,label_b\n" + "".join(
            f"{first + i / 7},{i % 3 / 2},{i % 2},{i // 6}\n" for i in range(12)
        )

    arguments = [
        "run",
        "-a",
        "models.py:A",
        "-d",
        "data.csv",
        "--labels",
        "label_*",
        "--folds",
        2,
        "-o",
        "out",
    ]
    for first, extra in [(0.5, []), (1.5, []), (1.5, ["--scale", "zscore"]), (1.5, ["--seed", 1])]:
        workspace.write_file("data.csv", make_table(first))
        workspace.run_command(*arguments, *extra, "--jobs", 1)
        assert workspace.count_new_fits() == {"A": 2}
    assert len(workspace.export_rows()) == 2

    workspace.write_file("elsewhere/data.csv", make_table(2.5))
    workspace.run_command(*arguments, "--seed", 1, "-d", "elsewhere/data.csv")
    assert workspace.count_new_fits() == {"A": 2}
    assert len({row["dataset"] for row in workspace.export_rows()}) == 2


def test_files_of_one_name_each_get_their_own_helper(workspace):
    workspace.write_file("other/models.py", (workspace.directory / "models.py").read_text())
    workspace.write_file("other/helper.py", "NOISE = 50\n")
    workspace.run_models("A", extra=["-a", "other/models.py:A", "--jobs", 1])
    workspace.run_command("run", "-a", "other/models.py:A", *workspace.build_arguments(output="alone")[1:])
    joint_scores = [row["average_precision"] for row in workspace.export_rows()]
    assert (
        joint_scores[2:]
        == [row["average_precision"] for row in workspace.export_rows("alone")]
        != joint_scores[:2]
    )


def test_the_resolved_experiment_repeats_the_run_from_anywhere(workspace):
    workspace.write_file(
        "project/plan.toml",
        f"""
        datasets = ["{SMALL}"]
        metrics = ["coverage"]

        [[algorithms]]
        name = "../models.py:A[code=None]"
        label = "custom"
        grid = {{ k = [0, 30, 90] }}

        [protocol]
        folds = 4
        tune = 3
        """,
    )
    output = workspace.run_command("run", "project/plan.toml", "--folds", 2, "-o", "out").stdout
    assert "coverage" in output
    assert "macro_auc" not in output
    assert workspace.count_new_fits() == {"A": 2 * (3 * 3 + 1)}
    resolved = workspace.directory / "out/experiment.toml"
    assert tomllib.loads(resolved.read_text())["protocol"]["split"] == "stratified"
    workspace.run_command(
        "run", resolved, "-o", workspace.directory / "again", cwd=workspace.temporary_directory
    )
    rows = workspace.export_rows()
    assert drop_timing_columns(workspace.export_rows("again")) == drop_timing_columns(rows)
    assert [(row["algorithm"], json.loads(row["params"])["k"]) for row in rows] == [("custom", 0)] * 2

    environment = json.loads((workspace.directory / "out/environment.json").read_text())
    assert {"numpy", "benchmlml"} <= environment["packages"].keys()
    assert (environment["threads"], list(environment["data_checksums"])) == (1, [SMALL])


def test_a_sweep_runs_the_whole_grid_and_is_not_ranked(workspace):
    arguments = ["sweep", "models.py:A", SMALL, "--vary", "k=0,1,2", "--vary", "seconds=0,0.001", "-o", "out"]
    output = workspace.run_command(*arguments, "--folds", 2).stdout
    assert workspace.count_new_fits() == {"A": 12}
    assert "Average rank" not in output + workspace.run_command("report", "out").stdout


def test_missing_data_stop_a_run_before_any_work_unless_skipped(workspace):
    workspace.env["XDG_CACHE_HOME"] = str(workspace.temporary_directory)
    message = workspace.run_models("A", extra=["-d", "mirflickr-mv", "-d", "espgame-mv"], status=2).stderr
    assert all(text in message for text in ("mirflickr-mv", "espgame-mv", "--skip-missing"))
    assert not workspace.count_new_fits()
    assert (
        "Skipping mirflickr-mv"
        in workspace.run_models("A", extra=["-d", "mirflickr-mv", "--skip-missing"]).stderr
    )
    assert workspace.count_new_fits() == {"A": 2}
