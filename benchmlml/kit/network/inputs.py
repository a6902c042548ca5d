"""Z-scored rows as a network reads them, without materialising the zeros of sparse columns.

A sparse column is only divided by its deviation, and its mean is accounted for after the product:
((x − μ)/σ)W = (x/σ)W + (−μ/σ)W. A column's form follows from its training values and never from
how X was stored, so dense and CSR input lead to identical arithmetic.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from benchmlml.kit.arrays import Array, Matrix, dense, get_view_slices
from benchmlml.kit.scaling import column_moments, compute_column_density

# Few enough that a block's weights stay in the processor's second-level cache.
_BLOCK_COLUMN_COUNT = 512
# Below this density a column is cheaper sparse, provided that its view has enough of them.
_MAX_SPARSE_DENSITY = 0.2
_MIN_SPARSE_COLUMN_COUNT = 128


class SparsePart(NamedTuple):
    """A sparse block's x/σ as the arrays of a CSR matrix, and its −μ/σ."""

    data: Array
    indices: Array
    indptr: Array
    shift: Array


@dataclass(frozen=True)
class Block:
    """Columns of one view that share a form, with their training statistics."""

    view: int
    columns: Array
    is_sparse: bool
    mean: Array
    deviation: Array

    def scale_values(self, values: Matrix, dtype: type[np.floating[Any]]) -> Array | SparsePart:
        """Return the z-scores of `values`, which are this block's columns."""
        if not self.is_sparse:
            return ((values - self.mean) / self.deviation).astype(dtype)
        return SparsePart(
            (values.data / self.deviation[values.indices]).astype(dtype),
            values.indices.astype(np.uint16),
            values.indptr.astype(np.int64),
            (-self.mean / self.deviation).astype(dtype),
        )


@dataclass(frozen=True)
class Batch:
    """Some rows of a dataset, as z-scores.

    Attributes
    ----------
    dense : list of Tensor of shape (b, d_v + 1)
        Each view's dense columns, followed by a column of ones whose weights are the bias.
    sparse : list of SparsePart
        The sparse blocks of the whole dataset.
    rows : Tensor of shape (b,)
        The rows' indices in the sparse blocks.
    """

    dense: list[Tensor]
    sparse: list[SparsePart]
    rows: Tensor

    def take_rows(self, indices: Tensor) -> Batch:
        """Select rows.

        Parameters
        ----------
        indices : Tensor of shape (m,)
            Row indices into this batch, on its device.

        Returns
        -------
        Batch
            Those rows.
        """
        parts = [part.index_select(0, indices) for part in self.dense]
        return Batch(parts, self.sparse, self.rows.index_select(0, indices))


@dataclass(frozen=True)
class Layout:
    """How the columns of X are divided and scaled.

    Attributes
    ----------
    views : tuple of int
        The column count of each view.
    blocks : tuple of Block
        The groups of columns. A column that is 0 in every training row is in no block.
    """

    views: tuple[int, ...]
    blocks: tuple[Block, ...]

    def read_rows(self, X: Matrix) -> Batch:
        """Scale new rows.

        Parameters
        ----------
        X : ndarray or csr_array of shape (b, d)
            The features.

        Returns
        -------
        Batch
            The z-scores, in float64 and on the CPU.
        """
        parts = [
            block.scale_values(_take_columns(X, block.columns, block.is_sparse), np.float64)
            for block in self.blocks
        ]
        return self._join_parts(parts, torch.ones(X.shape[0], 1, dtype=torch.float64, device="cpu"))

    def _join_parts(self, parts: Sequence[Array | Tensor | SparsePart], ones: Tensor) -> Batch:
        """Join the results of each block's `scale_values`, on the device of `ones`."""
        by_view: list[list[Tensor]] = [[] for _ in self.views]
        for block, part in zip(self.blocks, parts, strict=True):
            if not block.is_sparse:
                by_view[block.view].append(torch.as_tensor(part, device=ones.device))
        return Batch(
            [torch.cat([*columns, ones], 1) for columns in by_view],
            [part for part in parts if isinstance(part, SparsePart)],
            torch.arange(len(ones), device=ones.device),
        )


def build_training_batch(
    X: Matrix, views: Sequence[int] | None, device: torch.device
) -> tuple[Layout, Batch]:
    """Choose the blocks and take their statistics from X; return them, and X's rows in float32.

    On a GPU each view is one dense block.
    """
    slices = get_view_slices(views, X.shape[1])
    scaled_blocks = list(
        _scale_on_gpu(X, slices, device)
        if device.type == "cuda"
        else _scale_on_cpu(X, slices, device.type == "cpu")
    )
    parts = [part for _, part in scaled_blocks]
    layout = Layout(
        tuple(span.stop - span.start for span in slices), tuple(block for block, _ in scaled_blocks)
    )
    return layout, layout._join_parts(parts, torch.ones(X.shape[0], 1, dtype=torch.float32, device=device))


def _scale_on_cpu(
    X: Matrix, slices: list[slice], allow_sparse: bool
) -> Iterator[tuple[Block, Array | SparsePart]]:
    densities = compute_column_density(X)
    for view, span in enumerate(slices):
        for columns, is_sparse in _choose_blocks(densities[span], allow_sparse):
            values = _take_columns(X, span.start + columns, is_sparse)
            block = Block(view, span.start + columns, is_sparse, *column_moments(values))
            yield block, block.scale_values(values, np.float32)


def _scale_on_gpu(X: Matrix, slices: list[slice], device: torch.device) -> Iterator[tuple[Block, Tensor]]:
    """Like `_scale_on_cpu`, which would take several times as long as the training."""
    if sparse.issparse(X):
        data, indices, indptr = (torch.tensor(part, device=device) for part in (X.data, X.indices, X.indptr))
        features = data.new_zeros(X.shape)
        features[torch.repeat_interleave(indptr.diff()), indices] = data
    else:
        features = torch.tensor(np.ascontiguousarray(X), device=device)
    for view, span in enumerate(slices):
        columns = span.start + features[:, span].any(0).nonzero().squeeze(1)
        values = features[:, columns]
        mean = torch.where((values == values[0]).all(0), values[0], values.mean(0))
        deviation = values.sub_(mean).square().mean(0).sqrt()
        deviation.masked_fill_(deviation == 0, 1)
        block = Block(view, columns.cpu().numpy(), False, mean.cpu().numpy(), deviation.cpu().numpy())
        yield block, values.div_(deviation).float()


def _choose_blocks(densities: Array, allow_sparse: bool) -> Iterator[tuple[Array, bool]]:
    """Yield the columns of each block of a view, and whether it is sparse, from the columns' densities."""
    is_rare = (densities > 0) & (densities < _MAX_SPARSE_DENSITY)
    is_rare &= allow_sparse and is_rare.sum() >= _MIN_SPARSE_COLUMN_COUNT
    for column_mask, is_sparse in (((densities > 0) & ~is_rare, False), (is_rare, True)):
        columns = np.flatnonzero(column_mask)
        for start in range(0, len(columns), _BLOCK_COLUMN_COUNT):
            yield columns[start : start + _BLOCK_COLUMN_COUNT], is_sparse


def _take_columns(X: Matrix, columns: Array, is_sparse: bool) -> Matrix:
    """Return a copy of these columns with the same memory layout for dense and for CSR X."""
    values = X[:, columns]
    if not is_sparse:
        return np.ascontiguousarray(dense(values))
    values = sparse.csr_array(values)
    values.eliminate_zeros()
    return values
