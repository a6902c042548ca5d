"""A temporary directory in which tests drive the real command line and count fits."""

import contextlib
import csv
import io
import logging
import os
import signal
import subprocess
import sys
import textwrap
import time
from collections import Counter
from unittest import mock

import psutil
from click.testing import CliRunner

from benchmlml.cli import main
from benchmlml.execution.worker_process import FORK_SERVER

MODELS = '''
import os, signal, time, warnings
import numpy as np
from sklearn.base import BaseEstimator
import helper

class A(BaseEstimator):
    """Correlates features with labels, and logs each fit. `fit` executes the statements in `code`."""

    def __init__(self, k=0, code=None, seconds=0, random_state=None):
        self.k, self.code, self.seconds, self.random_state = k, code, seconds, random_state

    def fit(self, X, Y):
        with open(os.environ["FIT_LOG"], "a") as log:
            log.write(f"{type(self).__name__} {os.getpid()} {self.k} {X.sum()!r}\\n")
        time.sleep(self.seconds)
        if self.code and not os.path.exists(os.environ["FIT_LOG"] + ".fixed"):
            exec(self.code)
        noise = np.random.default_rng(self.random_state).normal(size=(X.shape[1], Y.shape[1]))
        self.weights_ = X.T @ (Y - Y.mean(axis=0)) + helper.NOISE * noise * (1 + self.k)
        return self

    def decision_function(self, X):
        return X @ self.weights_

    def predict(self, X):
        return (self.decision_function(X) > 0).astype(int)

class B(A): pass
class C(A): pass
'''
SMALL = "causal[rows=60]"


class CliWorkspace:
    """Holds models.py and its helper.py. `env` is the environment of the commands."""

    def __init__(self, directory):
        self.directory = directory
        self.log = directory / "fits.log"
        self.log.touch()
        self.temporary_directory = directory / "temporary"
        self.temporary_directory.mkdir()
        self.env = os.environ | {"FIT_LOG": str(self.log), "TMPDIR": str(self.temporary_directory)}
        self.write_file("models.py", MODELS)
        self.write_file("helper.py", "NOISE = 1\n")
        self._counted_fit_count = 0

    def write_file(self, name, text):
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    def start_process(self, *arguments, **options):
        """Start benchmlml in a new interpreter."""
        command = [sys.executable, "-P", "-m", "benchmlml", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        return subprocess.Popen(command, **{"cwd": self.directory, "env": self.env} | pipes | options)

    def run_process(self, *arguments, status=0, **options):
        """Run benchmlml in a new interpreter, which takes seconds, and assert its exit status."""
        process = self.start_process(*arguments, **options)
        stdout, stderr = process.communicate(timeout=600)
        return check_exit_status(arguments, process.returncode, stdout, stderr, status)

    def run_command(self, *arguments, status=0, cwd=None):
        """Run benchmlml in this process, unless a plugin was installed, and assert its exit status.

        In this process, the result's stderr lacks what workers print.
        """
        if self.env.get("PYTHONPATH") != os.environ.get("PYTHONPATH"):
            return self.run_process(*arguments, status=status, cwd=cwd or self.directory)
        FORK_SERVER.start()  # Without FIT_LOG, so that it outlives this workspace.
        with contextlib.ExitStack() as stack:
            stack.enter_context(contextlib.chdir(cwd or self.directory))
            stack.enter_context(mock.patch.object(sys, "path", list(sys.path)))
            stack.enter_context(
                mock.patch.object(logging.getLogger("benchmlml"), "handlers", [logging.lastResort])
            )
            for signal_number in (signal.SIGINT, signal.SIGTERM):
                stack.callback(signal.signal, signal_number, signal.getsignal(signal_number))
            result = CliRunner().invoke(main, list(map(str, arguments)), env=self.env, catch_exceptions=False)
        return check_exit_status(arguments, result.exit_code, result.stdout, result.stderr, status)

    def build_arguments(self, *models, output="out", folds=2):
        """Return the arguments that run classes of models.py on a small dataset."""
        algorithms = [part for model in models for part in ("-a", f"models.py:{model}")]
        return ["run", *algorithms, "-d", SMALL, "--folds", folds, "--split", "random", "-o", output]

    def run_models(self, *models, extra=(), status=0, **options):
        return self.run_command(*self.build_arguments(*models, **options), *extra, status=status)

    def export_rows(self, *directories):
        return list(csv.DictReader(io.StringIO(self.run_command("export", *(directories or ["out"])).stdout)))

    def read_fits(self):
        return [line.split() for line in self.log.read_text().splitlines()]

    def count_new_fits(self):
        """Count the fits of each class since the last call."""
        fits = self.read_fits()[self._counted_fit_count :]
        self._counted_fit_count += len(fits)
        return Counter(fit[0] for fit in fits)

    def install_plugin(self, distribution, source, version="1.0"):
        """Make a one-module plugin visible to the commands, as pip would."""
        module = distribution.replace("-", "_")
        self.write_file(f"site/{module}.py", source)
        metadata_directory = f"site/{module}-{version}.dist-info"
        metadata = f"Metadata-Version: 2.1\nName: {distribution}\nVersion: {version}\n"
        self.write_file(f"{metadata_directory}/METADATA", metadata)
        self.write_file(f"{metadata_directory}/entry_points.txt", f"[benchmlml]\n{distribution} = {module}\n")
        self.env["PYTHONPATH"] = str(self.directory / "site")

    def list_processes(self):
        """Return the running processes that descend from `start_process` or `run_process`."""
        return [
            process
            for process in psutil.process_iter(["environ", "status"])
            if (process.info["environ"] or {}).get("FIT_LOG") == str(self.log)
            and process.info["status"] != "zombie"
        ]


def check_exit_status(arguments, actual, stdout, stderr, expected):
    assert actual == expected, stderr + stdout
    assert expected != 2 or "Traceback" not in stderr
    return subprocess.CompletedProcess(arguments, actual, stdout, stderr)


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"the condition was still false after {timeout} s"
        time.sleep(0.02)


def drop_timing_columns(rows):
    """Return exported rows without the columns that vary from run to run."""
    return [
        {key: value for key, value in row.items() if not key.endswith(("_seconds", "_mb"))} for row in rows
    ]
