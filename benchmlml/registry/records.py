"""The records that plugins register. Each callable may be an import string, `package.module:name`."""

import importlib.util
import pkgutil
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, get_args, override

from benchmlml.errors import InputError, check_choices

type Provenance = Literal[
    "follows the paper", "matches the authors' program", "reconstruction", "library", "original"
]
type Need = Literal["dense", "non-negative", "multi-view", "dataframe"]
type Target = str | Callable[..., Any]

PROVENANCES: tuple[Provenance, ...] = get_args(Provenance.__value__)
NEEDS: tuple[Need, ...] = get_args(Need.__value__)
_SEQUENCE_FIELDS = ("tags", "needs", "algorithms", "datasets", "metrics", "suffixes", "notes")


def resolve_callable(target: Target) -> Callable[..., Any]:
    """Return `target`, after importing it if it is an import string.

    Parameters
    ----------
    target : str or callable
        A callable, or ``"package.module:name"``.

    Returns
    -------
    callable
        The callable that `target` is or names.
    """
    return pkgutil.resolve_name(target) if isinstance(target, str) else target


@dataclass(frozen=True)
class Citation:
    """A publication, in enough detail for a BibTeX entry.

    Wherever a citation is expected, a plain string is accepted too.

    Parameters
    ----------
    authors : sequence of str
        One name per author.
    title : str
        The title of the publication.
    venue : str
        The journal or the proceedings.
    year : int
        The year of publication.
    doi : str, optional
        The DOI without a URL prefix, such as ``"10.1007/s11063-024-11439-w"``.
    kind : {"article", "inproceedings"}, default="article"
        The BibTeX entry type.
    """

    authors: Sequence[str]
    title: str
    venue: str
    year: int
    doi: str = ""
    kind: Literal["article", "inproceedings"] = "article"

    @override
    def __str__(self) -> str:
        doi = f" doi:{self.doi}" if self.doi else ""
        return f"{', '.join(self.authors)}. {self.title}. {self.venue}, {self.year}.{doi}"


@dataclass(frozen=True)
class Record:
    """The base class of all records.

    A single string passed for a sequence field is converted to a tuple of one item.

    Parameters
    ----------
    name : str
        The name that selects the record on the command line.

    Raises
    ------
    InputError
        If `name` is empty, or contains whitespace, a square bracket or a colon.
    """

    name: str

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[^\s\[\]:]+", self.name):
            raise InputError(
                f"name={self.name!r} is invalid: it must be non-empty, with no whitespace, bracket or colon."
            )
        for field_name in _SEQUENCE_FIELDS:
            if isinstance(value := getattr(self, field_name, None), str):
                object.__setattr__(self, field_name, (value,))


@dataclass(frozen=True)
class Algorithm(Record):
    """A named scikit-learn estimator.

    Parameters
    ----------
    name : str
        The name that ``-a`` selects.
    estimator : str or callable
        The estimator class or a factory, or its import string.
    summary : str, optional
        A one-line description.
    grid : mapping of str to sequence, optional
        The values from which tuning draws each parameter.
    citation : Citation or str, optional
        The publication that describes the method.
    tags : sequence of str, optional
        Free-form tags. ``"floor"`` marks a method that is not expected to beat the frequency baseline.
    provenance : str, optional
        ``"follows the paper"``, ``"matches the authors' program"``, ``"reconstruction"``, ``"library"``
        or ``"original"``.
    needs : sequence of str, optional
        Input requirements: ``"dense"``, ``"non-negative"``, ``"multi-view"`` or ``"dataframe"``.
    display_name : str, optional
        The name as papers print it, such as ``"iMvWL"``.
    latex_name : str, optional
        LaTeX source for the name. It is written to LaTeX tables without escaping.
    requires : mapping of str to str, optional
        Each optional module that the estimator imports, with the command that installs it.

    Raises
    ------
    InputError
        If `name`, `provenance` or an item of `needs` is invalid.
    """

    estimator: Target
    summary: str = ""
    _: KW_ONLY
    grid: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    citation: Citation | str = ""
    tags: Sequence[str] = ()
    provenance: Provenance | None = None
    needs: Sequence[Need] = ()
    display_name: str = ""
    latex_name: str = ""
    requires: Mapping[str, str] = field(default_factory=dict)

    @override
    def __post_init__(self) -> None:
        super().__post_init__()
        check_choices("provenance", [self.provenance] if self.provenance else [], PROVENANCES)
        check_choices("need", self.needs, NEEDS)

    def find_missing_requirements(self) -> dict[str, str]:
        """Return the items of `requires` whose top-level package is not installed. Nothing is imported.

        Returns
        -------
        dict of str to str
            The install command of each missing module.
        """
        return {
            module: command
            for module, command in self.requires.items()
            if importlib.util.find_spec(module.partition(".")[0]) is None
        }


@dataclass(frozen=True)
class DatasetSource(Record):
    """A named dataset.

    Parameters
    ----------
    name : str
        The name that ``-d`` selects.
    load : str or callable
        ``load(**options)`` returns a `Dataset`.
    summary : str, optional
        A one-line description.
    citation : Citation or str, optional
        The credit for the data.
    notes : sequence of str, optional
        Sentences that ``benchmlml info`` prints.
    """

    load: Target
    summary: str = ""
    _: KW_ONLY
    citation: Citation | str = ""
    notes: Sequence[str] = ()


@dataclass(frozen=True, init=False)
class Suite(Record):
    """A named experiment.

    Parameters
    ----------
    name : str
        The name that ``--suite`` selects.
    algorithms, datasets : sequence of str or mapping
        Each item is a name, or a mapping with the keys of the matching table of an experiment file.
    summary : str, optional
        A one-line description.
    metrics : sequence of str, optional
        The metrics that reports show. By default they show all default metrics.
    notes : sequence of str, optional
        Sentences that reports print.
    default : bool, default=False
        Whether ``benchmlml run`` runs this suite when it has no arguments.
    protocol : mapping of str to object, optional
        Protocol options by name. The attribute `protocol` holds them together with `options`.
    **options
        Protocol options as keywords, such as ``folds=3``. An option that is omitted or None keeps its
        default. Names and values are validated when the suite is used.
    """

    algorithms: Sequence[str | Mapping[str, Any]]
    datasets: Sequence[str | Mapping[str, Any]]
    summary: str
    protocol: Mapping[str, Any]
    metrics: Sequence[str]
    notes: Sequence[str]
    default: bool

    def __init__(
        self,
        name: str,
        algorithms: Sequence[str | Mapping[str, Any]],
        datasets: Sequence[str | Mapping[str, Any]],
        summary: str = "",
        *,
        metrics: Sequence[str] = (),
        notes: Sequence[str] = (),
        default: bool = False,
        protocol: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        options = {**(protocol or {}), **options}
        vars(self).update(
            name=name,
            algorithms=algorithms,
            datasets=datasets,
            summary=summary,
            protocol={key: value for key, value in options.items() if value is not None},
            metrics=metrics,
            notes=notes,
            default=default,
        )
        self.__post_init__()


@dataclass(frozen=True)
class Metric(Record):
    """A named metric.

    Parameters
    ----------
    name : str
        The name that ``--metric`` selects.
    function : str or callable
        ``function(Y, scores, predictions)`` takes three arrays of shape (n_rows, n_labels). It returns a
        number, or NaN if there is nothing to average.
    higher_is_better : bool
        The direction in which algorithms are ranked.
    summary : str, optional
        A one-line description.
    display_name : str, optional
        The name as papers print it, such as ``"Average Precision"``.
    default : bool, default=True
        Whether reports show and rank the metric when no metric is selected.
    """

    function: Target
    higher_is_better: bool
    summary: str = ""
    _: KW_ONLY
    display_name: str = ""
    default: bool = True


@dataclass(frozen=True)
class Reader(Record):
    """A reader of one file format.

    Parameters
    ----------
    name : str
        The name of the format.
    suffixes : sequence of str
        The file extensions of the format, each with its leading dot.
    read : str or callable
        ``read(path, **options)`` returns the `Dataset` in the file.
    summary : str, optional
        A one-line description.
    """

    suffixes: Sequence[str]
    read: Target
    summary: str = ""
