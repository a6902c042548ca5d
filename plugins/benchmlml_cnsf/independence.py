"""Compiled tests of conditional independence between labels that are packed 64 rows to a word.

A test of x and y given S needs, for each subset T of S, four counts among the rows that have
all labels of T: those rows, and the ones with x, with y and with both. Inclusion and exclusion
turn these into the 2x2 table of each stratum. Successive sets S share most of their subset_count, so a
test at depth 3 passes over the words once.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic, register_jitable

from benchmlml.kit import Array
from benchmlml.kit.compilation import compile_loop

# Inlining lets numba drop the reference counting of every array in every call.
_compile_inline = register_jitable(error_model="numpy", forceinline=True)


class SearchBuffers(NamedTuple):
    """Work buffers for testing the candidates of one end of one pair. Subsets of S are bit masks."""

    candidates: Array  # labels, the most strongly associated first
    weights: Array  # their associations
    last_search: Array  # for each label, the last search from a first end that had it as a candidate
    combination: Array  # S, as rising indices into `candidates`
    masks: Array  # for each subset, its rows
    counts: Array  # for each subset, its four counts
    strata: Array
    cache: Array  # the counts of one or two candidates, then the search for which they hold


def allocate_buffers(label_count: int, word_count: int, depth: int, limit: int) -> SearchBuffers:
    """Allocate outside the compiled code, which makes that much quicker to compile."""
    subset_count = 1 << depth
    shapes = (
        label_count,
        depth,
        (subset_count, word_count),
        (subset_count, 4),
        (subset_count, 4),
        (limit + 1 if depth > 2 else 1, limit, 5),
    )
    return SearchBuffers(
        np.empty(limit, np.int64), np.empty(limit), *(np.full(shape, -1, np.int64) for shape in shapes)
    )


def pack_labels(Y: Array) -> Array:
    """Return the l x ⌈n/64⌉ words that hold the columns of Y."""
    columns = np.zeros((Y.shape[1], -(-len(Y) // 64) * 64), dtype=bool)
    columns[:, : len(Y)] = (Y != 0).T
    return np.packbits(columns, axis=1).view(np.int64)


def _generate_popcount(typing_context: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, words: builder.ctpop(words[0])


_popcount: Any = intrinsic(_generate_popcount)


@_compile_inline
def _count_rows(
    bits: Array, x: int, y: int, label: int, masks: Array, subset: int
) -> tuple[int, int, int, int]:
    """Count the rows of `masks[subset]` that have `label`: all, with x, with y, with both."""
    rows = with_x = with_y = with_both = 0
    for w in range(bits.shape[1]):
        word = masks[subset, w] & bits[label, w]
        rows += _popcount(word)
        with_x += _popcount(word & bits[x, w])
        with_y += _popcount(word & bits[y, w])
        with_both += _popcount(word & bits[x, w] & bits[y, w])
    return rows, with_x, with_y, with_both


@_compile_inline
def _compute_statistic(counts: Array, strata: Array, n_log_n: Array, pearson: bool) -> tuple[float, int]:
    """Return G² or Pearson's χ², and the number of strata in which both labels vary."""
    for subset in range(len(counts)):
        for k in range(4):
            strata[subset, k] = counts[subset, k]
    member = 1
    while member < len(counts):
        for subset in range(len(counts)):
            if subset & member:
                for k in range(4):
                    strata[subset ^ member, k] -= strata[subset, k]
        member *= 2
    statistic, dof = 0.0, 0
    for s in range(len(counts)):
        n, x, y, both = strata[s, 0], strata[s, 1], strata[s, 2], strata[s, 3]
        if 0 < x < n and 0 < y < n:
            dof += 1
            if pearson:
                excess = float(n * both - x * y)
                statistic += n * excess * excess / (float(x * (n - x)) * float(y * (n - y)))
            else:
                cells = n_log_n[both] + n_log_n[x - both] + n_log_n[y - both] + n_log_n[n - x - y + both]
                margins = n_log_n[x] + n_log_n[n - x] + n_log_n[y] + n_log_n[n - y]
                statistic += 2 * (cells - margins + n_log_n[n])
    return statistic, dof


@_compile_inline
def _list_candidates(
    x: int, y: int, adjacent: Array, strength: Array, candidates: Array, weights: Array
) -> int:
    """Fill `candidates` with the neighbours of x that are most associated to both; return how many."""
    size, capacity = 0, len(weights)
    for label in range(len(adjacent)):
        if adjacent[x, label] and label != y:
            weight = strength[x, label] if strength[x, label] < strength[y, label] else strength[y, label]
            if size < capacity:
                size += 1
            elif weight <= weights[capacity - 1]:
                continue
            position = size - 1
            while position > 0 and weights[position - 1] < weight:
                candidates[position], weights[position] = candidates[position - 1], weights[position - 1]
                position -= 1
            candidates[position], weights[position] = label, weight
    return size


@_compile_inline
def _update_counts(bits: Array, x: int, y: int, search: int, stale: int, buffers: SearchBuffers) -> None:
    """Update the counts of the subset_count that hold a member of S from position `stale` on."""
    combination, masks, counts, cache = (
        buffers.combination,
        buffers.masks,
        buffers.counts,
        buffers.cache,
    )
    depth = len(combination)
    for position in range(stale, depth):
        c = combination[position]
        label, single = buffers.candidates[c], 0
        for subset in range(1 << position):
            joined, slot = subset | 1 << position, 0 if subset == 0 else -1
            if subset == 1 << single and depth > 2:
                slot = combination[single] + 1
                single += 1
            if slot >= 0 and cache[slot, c, 4] == search:
                row_counts = (
                    cache[slot, c, 0],
                    cache[slot, c, 1],
                    cache[slot, c, 2],
                    cache[slot, c, 3],
                )
            else:
                row_counts = (
                    _count_rows(bits, x, y, label, masks, subset) if counts[subset, 0] else (0, 0, 0, 0)
                )
                if slot >= 0:
                    (
                        cache[slot, c, 0],
                        cache[slot, c, 1],
                        cache[slot, c, 2],
                        cache[slot, c, 3],
                    ) = row_counts
                    cache[slot, c, 4] = search
            counts[joined, 0], counts[joined, 1], counts[joined, 2], counts[joined, 3] = row_counts
            if position < depth - 1:
                for w in range(bits.shape[1]):
                    masks[joined, w] = masks[subset, w] & bits[label, w]


@_compile_inline
def _advance_combination(combination: Array, size: int) -> int:
    """Step to the next combination; return the first position that changed, or −1 after the last."""
    position = len(combination) - 1
    while position >= 0 and combination[position] == size - len(combination) + position:
        position -= 1
    if position >= 0:
        combination[position] += 1
        for later_position in range(position + 1, len(combination)):
            combination[later_position] = combination[later_position - 1] + 1
    return position


@compile_loop(error_model="numpy")
def separate_pairs(
    bits: Array,
    joint: Array,
    n_log_n: Array,
    critical: Array,
    pearson: bool,
    pairs: Array,
    adjacent: Array,
    strength: Array,
    buffers: SearchBuffers,
    separated: Array,
    members: Array,
) -> None:
    """Set `separated[e]` where some neighbours of one end make the pair `pairs[e]` independent.

    bits      (l, words) from `pack_labels`
    joint     (l, l) how many rows have both labels
    n_log_n   (n + 1,) i·ln i
    critical  the critical value for each number of degrees of dof, from 0
    strength  (l, l) receives the statistics of depth 0, which later_position rank the candidates
    buffers   sets the depth, and the maximum number of candidates per end
    members   (pairs, l) receives the labels of all separating sets; if it is empty, one set is enough
    """
    candidates, last_search, combination, counts = (
        buffers.candidates,
        buffers.last_search,
        buffers.combination,
        buffers.counts,
    )
    depth = len(combination)
    for search in range(2 * len(pairs)):
        pair, side = search >> 1, search & 1
        if side and (depth == 0 or (separated[pair] and len(members) == 0)):
            continue
        x, y = pairs[pair, side], pairs[pair, 1 - side]
        counts[0, 0], counts[0, 1] = len(n_log_n) - 1, joint[x, x]
        counts[0, 2], counts[0, 3] = joint[y, y], joint[x, y]
        size = _list_candidates(x, y, adjacent, strength, candidates, buffers.weights) if depth else 0
        for c in range(0 if side else size):
            last_search[candidates[c]] = search
        for position in range(depth):
            combination[position] = position
        stale, changed = 0, 0 if size >= depth else -1
        while changed >= 0:
            stale = changed if changed < stale else stale
            untried = side == 0
            for position in range(depth):
                untried |= last_search[candidates[combination[position]]] != search - 1
            if untried:
                _update_counts(bits, x, y, search, stale, buffers)
                stale = depth
                statistic, dof = _compute_statistic(counts, buffers.strata, n_log_n, pearson)
                if depth == 0:
                    strength[x, y] = strength[y, x] = statistic
                if statistic < critical[dof]:
                    separated[pair] = True
                    if len(members) == 0:
                        break
                    for position in range(depth):
                        members[pair, candidates[combination[position]]] = True
            changed = _advance_combination(combination, size)
