"""The designer model: the set energy, on a font's own pixel grid, for all printable ASCII."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from helpers.designer.canvas import CANVASES, Canvas
from helpers.errors import check_number
from helpers.fonts.bitmap import ASCII
from helpers.spen.inference import unroll
from helpers.spen.sets import SetNetwork, SetShape
from helpers.storage import StoredModel

PATCH = 2
#: What the model is told of whether a font is monospaced, by index. None is for unknown.
SPACINGS = (None, False, True)


@dataclass(frozen=True)
class DesignerConfig:
    guess_width: int = 128
    guess_depth: int = 10
    energy_width: int = 64
    energy_depth: int = 1
    dropout: float = 0.1

    def __post_init__(self) -> None:
        for name in ("guess_width", "guess_depth", "energy_width", "energy_depth"):
            check_number(name, getattr(self, name), 1, 1024, whole=True)
        check_number("dropout", self.dropout, 0, 0.95)


class Designer(StoredModel):
    """A first guess at the unknown pixels, refined by one step down an energy."""

    kind = "designer"

    def __init__(self, config: DesignerConfig) -> None:
        super().__init__(config)
        self.network = SetNetwork(SetShape(len(ASCII), PATCH, **vars(config)))
        self.unroll: Callable[..., list[Tensor]] = unroll
        rows, columns = CANVASES[-1].shape
        self.rows, self.columns, self.spacings = (
            nn.Parameter(0.3 * torch.randn(count, config.guess_width))
            for count in (rows // PATCH, columns // PATCH, len(SPACINGS))
        )
        self.log_rate = nn.Parameter(torch.zeros(()))

    def forward(
        self, ink: Tensor, visible: Tensor, letters: Tensor, spacing: Tensor, canvas: Canvas
    ) -> list[Tensor]:
        """Logits before and after the energy step.

        `ink` is (B, G, H, W), and `visible` marks its known pixels. `letters` (B, G) indexes
        `ASCII`, and `spacing` (B,) indexes `SPACINGS`.
        """
        known = torch.where(visible, ink, 0)
        rows, columns = (torch.arange(n // PATCH, device=ink.device) for n in canvas.shape)
        # Rows count from the baseline. Beyond the largest trained canvas, its edge repeats.
        rows = (rows + (CANVASES[-1].above - canvas.above) // PATCH).clamp(0, len(self.rows) - 1)
        places = self.rows[rows, None] + self.columns[columns.clamp(max=len(self.columns) - 1)]
        places = places + self.spacings[spacing][:, None, None, None]
        start, energy = self.network(known, visible, letters, places)
        steps = self.unroll(energy, known, visible, start, 1, self.log_rate.exp(), mirror=True)
        return [start, *steps]


def rebuild(config: dict[str, Any]) -> Designer:
    return Designer(DesignerConfig(**config)).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
