"""SCSD's vector quantiser: one codebook of unit vectors for every segment of every view's code."""

from typing import override

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmlml.kit.deep import select_rows
from benchmlml.kit.masks import compute_masked_mean

SEGMENT_LENGTH = 4
_K_MEANS_ROUND_COUNT = 10
_DECAY = 0.99
# The number of similarities held at once: on the CPU, few enough to stay in the cache.
_CPU_CHUNK_SIZE, _ACCELERATOR_CHUNK_SIZE = 2**17, 2**27


class Quantizer(nn.Module):
    """Replaces each L2-normalised segment by the nearest entry, with a straight-through gradient.

    The codebook starts as the cosine k-means of the first batch's segments. After each look-up in training,
    every used entry moves towards the mean direction of its segments.
    """

    codebook: Tensor

    def __init__(self, codebook_size: int) -> None:
        super().__init__()
        self.register_buffer("codebook", torch.zeros(codebook_size, SEGMENT_LENGTH))
        self.is_initialized = False

    @override
    def forward(self, codes: Tensor, view_mask: Tensor) -> tuple[Tensor, Tensor]:
        """Return the quantised b x V x k codes, which are 0 for hidden views, and L_vq."""
        all_rows = torch.arange(view_mask.numel(), device=codes.device)
        row_mask, observed, rows = select_rows(view_mask.flatten(), codes.flatten(0, 1), all_rows)
        segments = functional.normalize(observed.reshape(-1, SEGMENT_LENGTH), dim=1)
        segment_mask = row_mask.unsqueeze(1).expand(-1, codes.shape[2] // SEGMENT_LENGTH).flatten()
        differences = self._look_up_entries(segments.detach(), segment_mask) - segments
        quantized = (segments + differences.detach()).view_as(observed) * row_mask.unsqueeze(1)
        loss = compute_masked_mean(differences.square().mean(1), segment_mask)
        return codes.new_zeros(len(all_rows), codes.shape[2]).index_copy(0, rows, quantized).view_as(
            codes
        ), loss

    def _look_up_entries(self, segments: Tensor, segment_mask: Tensor) -> Tensor:
        if self.training and not self.is_initialized:
            self._initialize_codebook(segments[segment_mask > 0])
        nearest = self._find_nearest_entries(segments)
        entries = self.codebook[nearest]
        if self.training:
            self._move_entries(segments * segment_mask.unsqueeze(1), nearest, _DECAY)
        return entries

    def _initialize_codebook(self, segments: Tensor) -> None:
        self.is_initialized = True
        if len(segments) == 0:
            segments = functional.normalize(torch.randn_like(self.codebook), dim=1)
        seeds = torch.randperm(max(len(segments), len(self.codebook)))[: len(self.codebook)] % len(segments)
        self.codebook.copy_(segments[seeds])
        for _ in range(_K_MEANS_ROUND_COUNT):
            self._move_entries(segments, self._find_nearest_entries(segments), decay=0)

    def _find_nearest_entries(self, segments: Tensor) -> Tensor:
        chunk_size = _CPU_CHUNK_SIZE if segments.is_cpu else _ACCELERATOR_CHUNK_SIZE
        entries = self.codebook.T.contiguous()
        similarities = (chunk @ entries for chunk in torch.split(segments, chunk_size // len(self.codebook)))
        if segments.is_cpu:  # numpy's argmax is vectorised, and many times faster than torch's.
            return torch.from_numpy(np.concatenate([chunk.numpy().argmax(1) for chunk in similarities]))
        return torch.cat([chunk.argmax(1) for chunk in similarities])

    def _move_entries(self, segments: Tensor, nearest: Tensor, decay: float) -> None:
        # CUDA adds in a varying order. In float64 that does not change the float32 result.
        sums = torch.zeros_like(self.codebook, dtype=torch.float64).index_add_(0, nearest, segments.double())
        directions = functional.normalize(sums, dim=1).to(self.codebook.dtype)
        moved = functional.normalize(torch.lerp(directions, self.codebook, decay), dim=1)
        self.codebook.copy_(torch.where(sums.any(1, keepdim=True), moved, self.codebook))
