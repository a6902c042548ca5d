"""Runs the conformance checks, for `benchmlml check` and for pytest."""

import traceback
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from benchmlml.checks.fixtures import EstimatorUnderTest
from benchmlml.checks.rules import RULES, CheckFailure, NotApplicable
from benchmlml.errors import InputError, UnsupportedDataError, check_choices
from benchmlml.modeling.estimator_spec import build_validated_estimator, resolve_algorithm

CHECKS = tuple(RULES)
"""The names of the conformance checks, in the order in which they run."""


@dataclass(frozen=True)
class CheckResult:
    """The result of one conformance check.

    Attributes
    ----------
    check : str
        The name of the check.
    status : {"passed", "failed", "excused"}
        ``"excused"`` means that the check does not apply to the algorithm.
    explanation : str
        For a failure, what was expected, what happened and the remedy; for an excused check, the reason.
    """

    check: str
    status: Literal["passed", "failed", "excused"]
    explanation: str = ""


def check_algorithm(algorithm: Any, *checks: str) -> list[CheckResult]:
    """Run conformance checks on an algorithm.

    Parameters
    ----------
    algorithm : str, estimator or class
        An algorithm in any form that `run` takes.
    *checks : str
        Names from `CHECKS`. By default all checks run.

    Returns
    -------
    list of CheckResult
        One result per check, with the attributes ``check``, ``status`` and ``explanation``.

    Raises
    ------
    InputError
        If a check is unknown, or the estimator cannot be constructed.
    """
    return list(iterate_check_results(algorithm, checks))


def assert_conforms(algorithm: Any, *checks: str) -> None:
    """Assert that an algorithm passes conformance checks.

    Parameters
    ----------
    algorithm : str, estimator or class
        An algorithm in any form that `run` takes.
    *checks : str
        Names from `CHECKS`. By default all checks run.

    Raises
    ------
    AssertionError
        If a check fails. The message explains every failure.
    InputError
        If a check is unknown, or the estimator cannot be constructed.
    """
    if failures := [result for result in check_algorithm(algorithm, *checks) if result.status == "failed"]:
        raise AssertionError("\n\n".join(f"{result.check}\n{result.explanation}" for result in failures))


def iterate_check_results(algorithm: Any, checks: Sequence[str] = ()) -> Iterator[CheckResult]:
    """Yield the results of `check_algorithm` as each check finishes."""
    check_choices("check", checks, CHECKS)
    spec, record = resolve_algorithm(algorithm)
    build_validated_estimator(spec, str(algorithm))
    subject = EstimatorUnderTest(spec, is_trivial_baseline=bool(record and "floor" in record.tags))
    for name in checks or CHECKS:
        yield _run_check(name, subject)


def _run_check(name: str, subject: EstimatorUnderTest) -> CheckResult:
    rule = RULES[name]
    try:
        with warnings.catch_warnings(action="ignore"):
            rule.check(subject)
    except (NotApplicable, UnsupportedDataError) as reason:
        return CheckResult(name, "excused", str(reason))
    except Exception as error:
        explanation = (
            f"Expected: {rule.expected}\nHappened: {_describe_error(error)}\nRemedy:   {rule.remedy}"
        )
        return CheckResult(name, "failed", explanation)
    return CheckResult(name, "passed")


def _describe_error(error: Exception) -> str:
    """Describe `error`, with the last line of the algorithm's own file in its traceback."""
    if isinstance(error, CheckFailure | InputError):
        return str(error)
    package_directory = Path(__file__).parents[1]
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not Path(frame.filename).is_relative_to(package_directory)
        and Path(frame.filename).stem != "functools"
    ]
    own_frames = [frame for frame in frames if frame.filename == frames[0].filename]
    location = f" ({Path(own_frames[-1].filename).name}, line {own_frames[-1].lineno})" if own_frames else ""
    return f"{type(error).__name__}: {error}{location}"
