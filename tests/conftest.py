import contextlib
import os

import psutil
import pytest
from hypothesis import HealthCheck, settings

from tests.helpers.workspace import CliWorkspace

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def _fail_if_skipped(report):
    """With BENCHMLML_TEST_FORBID_SKIPS set, all data and programs are present and nothing may skip."""
    if os.environ.get("BENCHMLML_TEST_FORBID_SKIPS") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"Skips are forbidden: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))


@pytest.fixture
def workspace(tmp_path):
    cli_workspace = CliWorkspace(tmp_path)
    yield cli_workspace
    for process in cli_workspace.list_processes():
        with contextlib.suppress(psutil.Error):
            process.kill()
