"""Selects the algorithms and datasets that can be ranked when some results are missing."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple


class Coverage(NamedTuple):
    """Each of `algorithms` has a result on each of `datasets`."""

    algorithms: Sequence[str]
    datasets: Sequence[str]


def select_shared_results(
    results: Mapping[str, frozenset[str]], datasets: Sequence[str], not_run: Mapping[str, Collection[str]]
) -> Coverage:
    """Select the datasets that the algorithms share, without letting a few algorithms remove most.

    The starting point is the complete block with the most comparisons, (algorithms − 1) × datasets. An
    algorithm that was not run on some of its datasets is then admitted, and these are left out, as
    long as more than half of the block's datasets remain.

    Parameters
    ----------
    results : mapping of str to frozenset of str
        The datasets on which each algorithm has a score or has failed.
    datasets : sequence of str
        All datasets, in the order to return.
    not_run : mapping of str to collection of str
        The datasets on which each algorithm was not run, as opposed to being unsupported there.

    Returns
    -------
    Coverage
        Empty if several algorithms have results but no two share a dataset.
    """

    def count_comparisons(block: frozenset[str]) -> tuple[int, int]:
        return (sum(block <= covered for covered in results.values()) - 1) * len(block), len(block)

    patterns = sorted(dict.fromkeys(filter(None, results.values())), key=len, reverse=True)
    blocks = list(patterns)
    for block in patterns:
        for other in patterns:
            if not block <= other and block & other:
                blocks.append(block := block & other)
    shared = max(dict.fromkeys(blocks), key=count_comparisons, default=frozenset[str]())
    if not shared or (len(patterns) > 1 and not count_comparisons(shared)[0]):
        return Coverage([], [])
    initial_count = len(shared)
    for name in sorted(results, key=lambda name: len(shared - results[name])):
        remaining = shared & results[name]
        if 2 * len(remaining) > initial_count and all(d in not_run[name] for d in shared - remaining):
            shared = remaining
    return Coverage(
        [name for name, covered in results.items() if shared <= covered],
        [name for name in datasets if name in shared],
    )
