"""The five methods for incomplete data, transcribed directly from their definitions.

They use only ``torch.nn`` and autograd, pass every row through every layer, and share no code with the
estimators. They are the oracle for the losses and the gradients, and the baseline of the benchmark. Each
declares its tensors in the order of the estimator's module, so that `build_reference` can copy them.
"""

from itertools import combinations, pairwise

import torch
from torch import nn
from torch.nn import functional


def compute_bce(p, y):
    return -y * torch.log(p + 1e-5) - (1 - y) * torch.log(1 - p + 1e-5)


def compute_classification_loss(p, Y, G):
    return (G * compute_bce(p, Y)).sum() / G.sum().clamp_min(1)


def compute_reconstruction_loss(outputs, views, W):
    return sum((W[:, [v]] * (outputs[v] - x) ** 2).mean() for v, x in enumerate(views))


def compute_mean(values):
    return values.mean() if values.numel() else values.sum()


def pool_codes(codes, W):
    return sum(W[:, [v]] * z for v, z in enumerate(codes)) / W.sum(1, keepdim=True)


def compute_co_occurrence(M):
    products = M.T @ M
    totals = products.diag()[:, None]
    return products / torch.where(totals > 0, totals, 1)


def build_layers(*widths):
    return [layer for a, b in pairwise(widths) for layer in (nn.Linear(a, b), nn.ReLU())][:-1]


def build_blocks(*widths):
    return [layer for a, b in pairwise(widths) for layer in (nn.Linear(a, b), nn.BatchNorm1d(b), nn.GELU())]


def build_encoders(sizes, hidden, k):
    return nn.ModuleList(
        nn.Sequential(*build_layers(d, round(0.8 * d), round(0.8 * d), hidden, k), nn.BatchNorm1d(k))
        for d in sizes
    )


def build_decoders(sizes, *inner):
    return nn.ModuleList(
        nn.Sequential(*build_layers(*inner, round(0.8 * d), round(0.8 * d), d)) for d in sizes
    )


def apply_each(modules, inputs):
    return [module(x) for module, x in zip(modules, inputs, strict=True)]


class ReferenceDICNet(nn.Module):
    def __init__(self, settings, sizes, training):
        super().__init__()
        C = training.Y.shape[1]
        self.encoders = build_encoders(sizes, settings.hidden_width, C)
        self.decoders = build_decoders(sizes, C, C, settings.hidden_width)
        self.classifier = nn.Linear(C, C)

    def predict_probabilities(self, views, W):
        self.codes = apply_each(self.encoders, views)
        return self.classifier(pool_codes(self.codes, W).relu()).sigmoid()

    def compute_loss(self, settings, views, W, Y, G, indices, epoch):
        p, z, contrast = self.predict_probabilities(views, W), self.codes, 0
        for u, v in combinations(range(len(z)), 2):
            both = W[:, u] * W[:, v] > 0
            vectors = functional.normalize(torch.cat([z[u][both], z[v][both]]))
            rows = torch.arange(len(vectors), device=W.device)
            s = (vectors @ vectors.T / settings.temperature) * (rows[:, None] != rows)
            contrast += compute_mean(s.exp().sum(1).log() - s[rows, rows.roll(len(rows) // 2)])
        reconstruction = compute_reconstruction_loss(apply_each(self.decoders, z), views, W)
        return (
            compute_classification_loss(p, Y, G)
            + settings.reconstruction_weight * reconstruction
            + settings.contrastive_weight * contrast
        )


class ReferenceMTD(nn.Module):
    def __init__(self, settings, sizes, training):
        super().__init__()
        k = settings.width
        self.shared = build_encoders(sizes, settings.hidden_width, k)
        self.private = build_encoders(sizes, settings.hidden_width, k)
        self.decoders = build_decoders(sizes, k, k, settings.hidden_width)
        self.classifier = nn.Linear(k, training.Y.shape[1])

    def predict_probabilities(self, views, W):
        self.s, self.o = apply_each(self.shared, views), apply_each(self.private, views)
        self.z = (pool_codes(self.s, W) * pool_codes(self.o, W).sigmoid()).relu()
        return self.classifier(self.z).sigmoid()

    def compute_loss(self, settings, views, W, Y, G, indices, epoch):
        (B, V), masked = W.shape, []
        for x in views:
            length = x.shape[1] // 4
            starts = torch.randint(x.shape[1] - length - 1, (B, 1), device=W.device)
            masked.append(x.scatter(1, starts + torch.arange(length, device=W.device), 0))
        p = self.predict_probabilities(masked, W)
        outputs = apply_each(self.decoders, [s + o for s, o in zip(self.s, self.o, strict=True)])

        rows = W.sum(1) >= 2
        codes, observed = (
            functional.normalize(torch.stack(self.s + self.o, 1)[rows], dim=2),
            W[rows].repeat(1, 2),
        )
        cosines, order = codes @ codes.mT, torch.arange(2 * V, device=W.device)
        pairs = observed[:, None] * observed[:, :, None] * (order[:, None] != order)
        positive = pairs * ((order[:, None] < V) & (order < V))
        negative = pairs - positive
        numerators = (negative * cosines**2).sum((1, 2)) / negative.sum((1, 2))
        denominators = (positive * (1 + cosines) / 2).sum((1, 2)) / positive.sum((1, 2))

        a, z = (Y @ Y.T) * (G @ G.T), functional.normalize(self.z)
        squares = (z**2).sum(1)
        graph = (a / (a + 100) * (squares[:, None] + squares - 2 * z @ z.T)).sum() / (2 * B**2)
        return (
            compute_classification_loss(p, Y, G)
            + settings.reconstruction_weight * compute_reconstruction_loss(outputs, masked, W)
            + settings.contrastive_weight * (numerators / denominators / 2).sum()
            + settings.graph_weight * graph
        )


class ReferenceGauss(nn.Sequential):
    def __init__(self, a, k):
        super().__init__(*build_blocks(a, 2 * k, k), nn.Linear(k, 2 * k))

    def forward(self, x):
        mean, variance = super().forward(x).chunk(2, 1)
        return mean, functional.softplus(variance)


class ReferenceSIP(nn.Module):
    def __init__(self, settings, sizes, training):
        super().__init__()
        k, C = settings.width, training.Y.shape[1]
        self.embeddings = nn.Parameter(torch.eye(C))
        self.encoders = nn.ModuleList(nn.Sequential(*build_blocks(d, 2 * k, k)) for d in sizes)
        self.gauss = ReferenceGauss(k, k)
        self.blocks = nn.ModuleList(nn.Sequential(*build_blocks(k, k)) for _ in sizes)
        self.heads = nn.ModuleList(nn.Linear(k, d) for d in sizes)
        self.label_gauss = ReferenceGauss(C, k)
        self.classifier = nn.Linear(2 * k, C)

    def draw_sample(self, mean, variance):
        return (
            mean
            + (variance / 10).sqrt()
            * torch.randn(mean.shape, dtype=mean.dtype, device=mean.device)
            * self.training
        )

    def predict_probabilities(self, views, W):
        self.experts = [self.gauss(hidden) for hidden in apply_each(self.encoders, views)]
        t = [W[:, [v]] / (variance + 1e-5) for v, (_, variance) in enumerate(self.experts)]
        self.variance = 1 / (1 + sum(t))
        self.mean = self.variance * sum(t[v] * mean for v, (mean, _) in enumerate(self.experts))
        self.z = self.draw_sample(self.mean, self.variance)
        self.e = self.draw_sample(*self.label_gauss(self.embeddings))
        # w_c · [z; e_c], without forming the B x C x 2k tensor of the concatenations.
        w_z, w_e = self.classifier.weight.chunk(2, 1)
        return (self.z @ w_z.T + (w_e * self.e).sum(1) + self.classifier.bias).sigmoid()

    def compute_loss(self, settings, views, W, Y, G, indices, epoch):
        p, kl = self.predict_probabilities(views, W), 0
        for v, (mean, variance) in enumerate(self.experts):
            terms = (
                (variance / self.variance).log() + (self.variance + (self.mean - mean) ** 2) / variance - 1
            )
            kl += (W[:, v] * terms.mean(1) / 2).sum() / W.sum()
        outputs = apply_each(self.heads, [block(self.z) for block in self.blocks])
        mean_prototypes = Y @ self.e / Y.sum(1, keepdim=True).clamp_min(1)
        return (
            compute_classification_loss(p, Y, G)
            + settings.reconstruction_weight * compute_reconstruction_loss(outputs, views, W)
            + settings.kl_weight * kl
            + settings.prototype_weight * ((self.z - mean_prototypes) ** 2).mean()
        )


class ReferenceRANK(nn.Module):
    def __init__(self, settings, sizes, training):
        super().__init__()
        k, self.rows = settings.width, training
        self.encoders = build_encoders(sizes, settings.hidden_width, k)
        self.decoders = build_decoders(sizes, k, settings.hidden_width)
        self.scorer = nn.Sequential(*build_layers(k, k, 1))
        self.classifier = nn.Linear(k, training.Y.shape[1])
        self.memory = training.Y.new_zeros(len(sizes), len(training.Y), k)
        self.K = compute_co_occurrence(training.Y)
        self.K[settings.correlation_threshold >= self.K] = 0
        self.K.fill_diagonal_(1)

    def predict_probabilities(self, views, W):
        self.z = apply_each(self.encoders, views)
        self.b = torch.cat([self.scorer(z) for z in self.z], 1).softmax(1)
        return self.classifier(
            sum(self.b[:, [v]].detach() * z for v, z in enumerate(self.z)).relu()
        ).sigmoid()

    def compute_loss(self, settings, views, W, Y, G, indices, epoch):
        p, (B, V) = self.predict_probabilities(views, W).clamp(1e-10, 0.9), W.shape
        positive = torch.einsum("cj,ij->ic", self.K, G * p.log())
        negative = torch.einsum("jc,ij->ic", self.K, G * (1 - p).log())
        classification = -(G * (Y * positive + (1 - Y) * negative)).mean()
        with torch.no_grad():
            errors = [(G * compute_bce(self.classifier(z.relu()).sigmoid(), Y)).sum(1) for z in self.z]
            Q = (-torch.stack(errors, 1) / G.sum(1, keepdim=True).clamp_min(1)).exp() * W
        quality = -(Q / Q.sum(1, keepdim=True) * (self.b + 1e-10).log()).sum() / B
        unit = [functional.normalize(z) for z in self.z]
        aggregation = sum(
            compute_mean(((unit[u] - unit[v]) ** 2)[W[:, u] * W[:, v] > 0])
            for u, v in combinations(range(V), 2)
        )
        self.memory[:, indices] = torch.stack(unit).detach()
        graph = self.compute_graph_loss(unit, W, Y, G, indices) if epoch else 0
        reconstruction = compute_reconstruction_loss(apply_each(self.decoders, self.z), views, W)
        return (
            classification
            + settings.reconstruction_weight * reconstruction
            + (1 - 0.97**epoch) * aggregation
            + settings.graph_weight * graph
            + quality
        )

    def compute_graph_loss(self, unit, W, Y, G, indices):
        is_other = indices[:, None] != self.rows.indices
        T = ((Y @ self.rows.Y.T) / (G @ self.rows.label_mask.T)).nan_to_num(0) * is_other
        T, loss = T / (T.amax(1, keepdim=True) + 1e-9), 0
        for v, z in enumerate(unit):
            pairs = is_other * W[:, [v]] * self.rows.view_mask[:, v]
            loss += compute_classification_loss((1 + z @ self.memory[v].T) / 2, T, pairs)
        return loss / (2 * len(unit))


def compute_structure(M):
    K = compute_co_occurrence(M)
    K = K - K.diag().diag()
    K = (K + K.T) / 2
    return K / (K.sum(1, keepdim=True) + 1e-9)


class ReferenceSCSD(nn.Module):
    def __init__(self, settings, sizes, training):
        super().__init__()
        k, self.temperature = settings.width, settings.temperature
        self.register_buffer("quality", torch.zeros(len(sizes)))
        self.encoders = nn.ModuleList(
            nn.Sequential(*build_blocks(d, 4 * k, 2 * k, k), nn.Linear(k, k)) for d in sizes
        )
        self.decoders = nn.ModuleList(
            nn.Sequential(*build_blocks(k, k, 2 * k, 4 * k), nn.Linear(4 * k, d)) for d in sizes
        )
        self.classifiers = nn.ModuleList(nn.Linear(k, training.Y.shape[1]) for _ in sizes)
        self.quantizer = nn.Module()
        self.quantizer.register_buffer("codebook", torch.zeros(settings.codebook_size, 4))
        self.structure = compute_structure(training.Y)

    @torch.no_grad()
    def look_up_entries(self, segments, decay):
        codebook = self.quantizer.codebook
        nearest = (segments @ codebook.T).argmax(1)
        entries, used = codebook[nearest], nearest.unique()
        if self.training:
            directions = functional.normalize(torch.zeros_like(codebook).index_add_(0, nearest, segments))
            codebook[used] = functional.normalize(decay * codebook + (1 - decay) * directions)[used]
        return entries

    def predict_probabilities(self, views, W):
        codes, codebook = torch.stack(apply_each(self.encoders, views), 1), self.quantizer.codebook
        segments = functional.normalize(codes[W > 0].view(-1, 4))
        if not codebook.any():
            codebook[:] = segments.detach()[torch.randperm(len(segments))[: len(codebook)]]
            for _ in range(10):
                self.look_up_entries(segments, decay=0)
        entries = self.look_up_entries(segments, decay=0.99)
        self.quantization_loss = ((segments - entries) ** 2).mean()
        self.q = torch.zeros_like(codes)
        self.q[W > 0] = (segments + (entries - segments).detach()).view(-1, codes.shape[2])
        self.p = [logits.sigmoid() for logits in apply_each(self.classifiers, self.q.unbind(1))]
        r = self.quality
        if self.training:
            r = -torch.stack(
                [(compute_structure(p[W[:, v] > 0]) - self.structure).norm() for v, p in enumerate(self.p)]
            )
            self.quality = 0.9 * self.quality + 0.1 * r.detach()
        return pool_codes(self.p, (r / self.temperature).exp() * W)

    def compute_loss(self, settings, views, W, Y, G, indices, epoch):
        p, distillation, row_errors = self.predict_probabilities(views, W), 0, 0
        for v, x in enumerate(views):
            rows = W[:, v] > 0
            soft = compute_mean(compute_bce(self.p[v][rows], p[rows].detach()).sum(1))
            hard = compute_classification_loss(self.p[v][rows], Y[rows], G[rows])
            distillation += settings.teacher_weight * soft + (1 - settings.teacher_weight) * hard
            for u in range(len(views)):
                row_errors += W[:, u] * W[:, v] * ((self.decoders[v](self.q[:, u]) - x) ** 2).mean(1)
        reconstruction = (row_errors / W.sum(1)).mean()
        return (
            compute_classification_loss(p, Y, G)
            + distillation
            + settings.reconstruction_weight * reconstruction
            + self.quantization_loss
        )


REFERENCES = {
    "dicnet": ReferenceDICNet,
    "mtd": ReferenceMTD,
    "sip": ReferenceSIP,
    "rank": ReferenceRANK,
    "scsd": ReferenceSCSD,
}


def build_reference(name, settings, module, training):
    """Return the transcription of `name`, with the weights of the estimator's `module`."""
    reference = REFERENCES[name](settings, [view.shape[1] for view in training.views], training).to(
        training.Y
    )
    reference.load_state_dict(dict(zip(reference.state_dict(), module.state_dict().values(), strict=True)))
    return reference


class ReferenceTrainer:
    """An ordinary training loop, with torch's fused optimisers."""

    def __init__(self, name, settings, module, training):
        self.name, self.settings, self.training, self.epoch = name, settings, training, 0
        self.module = build_reference(name, settings, module, training)
        parameters, self.order = self.module.parameters(), None
        if name == "sip":
            self.optimizer = torch.optim.Adam(parameters, settings.learning_rate, fused=True)
        elif name == "scsd":
            self.optimizer = torch.optim.AdamW(
                parameters, settings.learning_rate, weight_decay=1e-3, fused=True
            )
        else:
            self.optimizer = torch.optim.SGD(parameters, settings.learning_rate, momentum=0.9, fused=True)

    def run_epoch(self):
        data, losses = self.training, []
        if self.order is None or self.name in ("sip", "scsd"):
            self.order = torch.randperm(len(data.Y)).to(data.Y.device)
        for rows in self.order.split(self.settings.batch_size):
            self.optimizer.zero_grad()
            views, W, Y, G = (
                [x[rows] for x in data.views],
                data.view_mask[rows],
                data.Y[rows],
                data.label_mask[rows],
            )
            loss = self.module.compute_loss(self.settings, views, W, Y, G, rows, self.epoch)
            loss.backward()
            if self.name == "scsd":
                nn.utils.clip_grad_norm_(self.module.parameters(), 0.01)
            self.optimizer.step()
            losses.append(loss.detach())
        self.epoch += 1
        return torch.stack(losses).mean().item()
