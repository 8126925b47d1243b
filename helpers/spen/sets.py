"""The set network: every glyph shares weights, and glyphs meet through attention.

Shapes: B fonts of G glyphs, each an H x W image or an h x w grid of patches with C features.
`letters` (B, G) says which character of the alphabet each glyph is.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from helpers.spen.inference import Energy
from helpers.spen.layers import Conv2d

HEAD_WIDTH = 32
MAX_HEADS = 4


@dataclass(frozen=True)
class SetShape:
    """`guess_depth` blocks make features and a first guess; `energy_depth` blocks, the energy.

    With no energy blocks the network is feed-forward, and with no guess blocks a pure energy.
    """

    alphabet: int
    patch: int
    guess_width: int
    guess_depth: int
    energy_width: int
    energy_depth: int
    dropout: float = 0.0


def _per_glyph(layer: nn.Module, grids: Tensor) -> Tensor:
    """Apply a 2-D layer to (B, G, h, w, C), which is channels-last already."""
    out = layer(grids.flatten(0, 1).permute(0, 3, 1, 2))
    return out.permute(0, 2, 3, 1).unflatten(0, grids.shape[:2])


def _normalise(h: Tensor) -> Tensor:
    with torch.autocast(h.device.type, enabled=False):
        return F.layer_norm(h, h.shape[-1:])


class SetBlock(nn.Module):
    """A convolution within each glyph, then attention across glyphs at each place."""

    def __init__(self, width: int, alphabet: int, dropout: float, *, twice: bool) -> None:
        super().__init__()
        self.convolution = Conv2d(width, width, 3)
        self.whole_glyph, self.mix, self.query, self.key, self.value, self.out = (
            nn.Linear(width, width, bias=False) for _ in range(6)
        )
        # Offsets to queries and keys let letters prefer one another: F looks at E.
        self.affinity = nn.Parameter(0.5 * torch.randn(alphabet, 2 * width))
        self.dropout = nn.Dropout(dropout)
        self.head_width = width // max(min(width // HEAD_WIDTH, MAX_HEADS), 1)
        self.twice = twice  # fused attention has no second derivative

    def forward(self, h: Tensor, letters: Tensor) -> Tensor:
        x = _normalise(h)
        pooled = x.sum((2, 3), keepdim=True) / (x.shape[2] * x.shape[3])  # `mean` copies to float32
        x = _per_glyph(self.convolution, x) + self.whole_glyph(pooled)
        h = h + self.mix(self.dropout(F.silu(x)))
        x = _normalise(h)
        to_query, to_key = _lookup(self.affinity, letters).to(h.dtype).chunk(2, -1)
        query, key, value = (
            part.reshape(*letters.shape, -1, self.head_width).transpose(1, 2)
            for part in (self.query(x) + to_query, self.key(x) + to_key, self.value(x))
        )
        mixed = _attend(query, key, value, self.twice)
        return h + self.out(mixed.transpose(1, 2).reshape(h.shape))


def _attend(query: Tensor, key: Tensor, value: Tensor, twice: bool) -> Tensor:
    """Attention over G, on (B, places x heads, G, head width)."""
    # On a CPU, the fused kernel is slower backwards, and forwards too for a few glyphs.
    if twice or (query.is_cpu and (query.requires_grad or query.shape[2] <= 16)):
        return (query * query.shape[-1] ** -0.5 @ key.mT).softmax(-1) @ value
    if query.is_cuda and query.shape[2] <= 32:  # flash attention's tiles would be mostly padding
        with sdpa_kernel(SDPBackend.EFFICIENT_ATTENTION):
            return F.scaled_dot_product_attention(query, key, value)
    return F.scaled_dot_product_attention(query, key, value)


def _lookup(table: Tensor, letters: Tensor) -> Tensor:
    """Rows of `table` as (B, G, 1, 1, C). As a product, its gradient is deterministic and fast."""
    chosen = letters[..., None] == torch.arange(len(table), device=table.device)
    return (chosen.to(table.dtype) @ table)[:, :, None, None]


class SetNetwork(nn.Module):
    """Features of the visible pixels, a first guess, and an energy conditioned on the features."""

    def __init__(self, shape: SetShape) -> None:
        super().__init__()
        self.shape = shape
        patches = partial(
            nn.Conv2d, kernel_size=2 * shape.patch, stride=shape.patch, padding=shape.patch // 2
        )
        width, narrow = shape.guess_width, shape.energy_width
        self.stem = patches(3, width)
        self.letter = nn.Parameter(0.3 * torch.randn(shape.alphabet, width))
        block = partial(SetBlock, alphabet=shape.alphabet)
        self.guess_blocks = nn.ModuleList(
            block(width, dropout=shape.dropout, twice=False) for _ in range(shape.guess_depth)
        )
        if shape.guess_depth:
            self.guess = nn.Linear(width, shape.patch**2)
        if shape.energy_depth:
            self.condition = nn.Linear(width, narrow)
            self.estimate = nn.Linear((2 * shape.patch) ** 2, narrow, bias=False)
            self.energy_blocks = nn.ModuleList(
                block(narrow, dropout=0.0, twice=True) for _ in range(shape.energy_depth)
            )
            self.readout = nn.Linear(narrow, narrow)

    def forward(
        self, known: Tensor, visible: Tensor, letters: Tensor, places: Tensor
    ) -> tuple[Tensor, Energy]:
        """First logits (B, G, H, W) and the energy. `places` broadcasts over (B, G, h, w, C)."""
        shown = visible.expand_as(known).to(known.dtype)
        signed = 2 * known - shown
        mean = signed.sum(1, keepdim=True) / shown.sum(1, keepdim=True).clamp(min=1)
        h = _per_glyph(self.stem, torch.stack([signed, shown, mean.expand_as(known)], -1))
        h = (h + _lookup(self.letter, letters) + places).to(h.dtype)
        for block in self.guess_blocks:
            h = block(h, letters)
        start = torch.zeros_like(known)
        if self.shape.guess_depth:
            h = _normalise(h)
            patches = self.guess(h).permute(0, 1, 4, 2, 3)
            start = 2 * F.pixel_shuffle(patches, self.shape.patch).squeeze(2).float()
        features = self.condition(h) if self.shape.energy_depth else h
        return start, partial(self.energy, features=features, letters=letters)

    def energy(self, font: Tensor, features: Tensor, letters: Tensor) -> Tensor:
        h = features + self.estimate(_overlapping_patches(2 * font - 1, self.shape.patch))
        for block in self.energy_blocks:
            h = block(h, letters)
        return 0.1 * (h * self.readout(h)).sum((1, 2, 3, 4))


def compile_model(model: Any) -> None:
    """Fuse a model's kernels for a long GPU run. Its blocks share one graph for each shape."""
    torch._dynamo.config.recompile_limit = 64
    for block in model.network.guess_blocks:
        block.compile(dynamic=False)
    model.unroll = torch.compile(model.unroll, dynamic=False)


def _overlapping_patches(images: Tensor, patch: int) -> Tensor:
    """(B, G, h, w, 4 patch^2). A one-channel strided convolution has a slow second derivative."""
    padded = F.pad(images, (patch // 2,) * 4)
    tiles = padded.unflatten(3, (-1, patch)).unflatten(2, (-1, patch)).transpose(3, 4).flatten(4)
    halves = slice(None, -1), slice(1, None)
    return torch.cat([tiles[:, :, rows, columns] for rows in halves for columns in halves], -1)
