"""The networks as their descriptions state them, in ordinary dense PyTorch with autograd.

They are the oracle for the hand-written gradients, and the baseline of the benchmark.
"""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from benchmlml.kit import dense


class ReferenceSIMM(nn.Module):
    def __init__(self, views, labels, k):
        super().__init__()
        self.views, self.k = list(views), k
        self.first = nn.ModuleList(nn.Linear(d, 2 * k) for d in views)
        self.shared = nn.Linear(k, k)
        self.head = nn.Linear((len(views) + 1) * k, labels)
        self.auxiliary_head = nn.Linear(k, labels)
        self.discriminator = nn.Linear(k, len(views))

    def encode_views(self, X):
        hidden = torch.stack(
            [layer(x) for layer, x in zip(self.first, X.split(self.views, 1), strict=True)], 1
        )
        private, projected = hidden.relu().chunk(2, dim=2)
        return private, self.shared(projected)

    def join_features(self, X, private, shared):
        return torch.cat([private.flatten(1), shared.mean(1)], 1)

    def compute_overlap(self, private, common):
        return (private @ common.T).square().mean()

    def forward(self, X):
        return self.head(self.join_features(X, *self.encode_views(X)))

    def compute_loss(self, X, Y, shared_weight, private_weight):
        private, shared = self.encode_views(X)
        b, h, _ = shared.shape
        cross_entropy = functional.binary_cross_entropy_with_logits
        l_ml = cross_entropy(self.head(self.join_features(X, private, shared)), Y)
        l_sml = cross_entropy(self.auxiliary_head(shared), Y[:, None].expand(-1, h, -1))
        view_logits = self.discriminator(shared).flatten(0, 1)
        l_adv = torch.exp(-functional.cross_entropy(view_logits, torch.arange(h, device=X.device).repeat(b)))
        return (
            l_ml
            + shared_weight * (l_adv + l_sml)
            + private_weight * self.compute_overlap(private, shared.mean(1))
        )


class ReferenceMMFA(ReferenceSIMM):
    def __init__(self, views, labels, k):
        super().__init__(views, labels, k)
        h = len(views)
        m, self.w = (h + 1) * k, k // h
        self.queries = nn.ModuleList(nn.Linear(d, h * self.w) for d in views).requires_grad_(False)
        self.block = nn.Module()
        self.block.keys, self.block.values = nn.Linear(k, h * self.w), nn.Linear(m, m)
        self.block.output, self.block.norm = nn.Linear(h * m, m), nn.LayerNorm(m, eps=m)
        self.attended_rows = None

    def join_features(self, X, private, shared):
        Z = super().join_features(X, private, shared)
        others = (
            Z
            if self.attended_rows is None
            else super().join_features(None, *self.encode_views(self.attended_rows))
        )
        keys, values = self.block.keys(others[:, -self.k :]), self.block.values(others)
        attended = [
            torch.softmax(query(x) @ keys.T / self.w**0.5, 1) @ values
            for query, x in zip(self.queries, X.split(self.views, 1), strict=True)
        ]
        return Z + self.block.norm(Z + self.block.output(torch.cat(attended, 1)))


class ReferenceMMSF(ReferenceSIMM):
    def compute_overlap(self, private, common):
        return (private * common[:, None]).sum(2).square().mean()


class ReferenceMMSFIC(ReferenceMMSF):
    def __init__(self, views, labels, k):
        super().__init__(views, labels, k)
        h = len(views)
        self.attention = nn.Module()
        self.attention.maps = nn.Parameter(torch.empty(h, k, k).uniform_(-(k**-0.5), k**-0.5))
        self.attention.vectors = nn.Parameter(torch.empty(h, 2, k).uniform_(-1, 1) / (2 * k) ** 0.5)
        self.dropout = nn.Dropout(0.1)

    def compute_attention(self, shared):
        """The weights (row x head x i x j) and u (row x head x j x k)."""
        c = shared.detach()
        permitted = (c.sum(2, keepdim=True) * (c @ c.mT) > 0) | torch.eye(
            c.shape[1], dtype=torch.bool, device=c.device
        )
        u = torch.einsum("bjk,mkl->bmjl", shared, self.attention.maps)
        source, target = torch.einsum("bmjl,mtl->tbmj", u, self.attention.vectors)
        scores = functional.leaky_relu(source[..., None] + target[..., None, :], 0.1)
        return scores.masked_fill(~permitted[:, None], -torch.inf).softmax(3), u

    def join_features(self, X, private, shared):
        weights, u = self.compute_attention(shared)
        s = functional.elu((self.dropout(weights) @ u).mean(1))
        return torch.cat([private.flatten(1), s.mean(1)], 1)


def compute_z_scores(X_train, X):
    X_train = dense(X_train)
    deviation = X_train.std(axis=0)
    return torch.from_numpy((dense(X) - X_train.mean(axis=0)) / np.where(deviation > 0, deviation, 1))


def train_reference(reference, X, Y, batches, estimator):
    """Train on these batches of rows, with the settings of the estimator `estimator`."""
    trained = [parameter for parameter in reference.parameters() if parameter.requires_grad]
    weight_decay = 1e-4 if isinstance(reference, ReferenceMMFA) else 1e-5
    optimizer = torch.optim.Adam(trained, estimator.learning_rate, weight_decay=weight_decay, fused=True)
    reference.train()
    for rows in batches:
        optimizer.zero_grad()
        loss = reference.compute_loss(
            X.index_select(0, rows),
            Y.index_select(0, rows),
            estimator.shared_weight,
            estimator.private_weight,
        )
        loss.backward()
        optimizer.step()
    return reference.eval()
