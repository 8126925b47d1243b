"""p(x_1..n | t_1..n) = integral of p(theta) prod_i exp(-E(x_i, t_i; theta)) / Z(t_i, theta).

Points are independent given theta, so the process is exchangeable and consistent by construction.
E is minus the slides' f: lower is likelier. Shapes are as in `helpers.ebp.networks`.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from helpers.ebp.dynamics import simulate
from helpers.ebp.networks import Decoder, Mixture, MixtureHead, PointEnergy, SetEncoder, pick
from helpers.errors import InputError, check_choice, check_number
from helpers.spen.inference import Energy
from helpers.storage import StoredModel


@dataclass(frozen=True)
class ProcessConfig:
    """`index_size=0` makes the process unconditional. docs/processes.md lists the settings."""

    index_size: int = 1
    value_size: int = 1
    energy: str = "tilted"
    latent: int = 32
    width: int = 128
    energy_width: int = 32
    components: int = 8
    least_scale: float = 0.02
    index_detail: float = 10.0
    value_detail: float = 6.0
    dynamics: str = "langevin"
    dynamics_steps: int = 1

    def __post_init__(self) -> None:
        check_choice("energy", self.energy, ("free", "tilted", "gaussian"))
        check_choice("dynamics", self.dynamics, ("langevin", "leapfrog"))
        for name in ("index_size", "dynamics_steps"):
            check_number(name, getattr(self, name), 0, 100, whole=True)
        for name in ("value_size", "latent", "width", "energy_width", "components"):
            check_number(name, getattr(self, name), 1, 2048, whole=True)
        for name in ("least_scale", "index_detail", "value_detail"):
            check_number(name, getattr(self, name), 1e-4)


class Process(StoredModel):
    """A set encoder for theta, an energy, and a sampler: a learned mixture, then dynamics.

    The energy is "free" (a network), "tilted" (a network added to the mixture's own energy), or
    "gaussian": (x - h(t; theta))^2 / 2 sigma^2, which is a neural process and needs no sampler.
    """

    kind = "process"
    config: ProcessConfig

    def __init__(self, config: ProcessConfig) -> None:
        super().__init__(config)
        c, gaussian = config, config.energy == "gaussian"
        self.encoder = SetEncoder(c.index_size, c.value_size, c.width, c.latent, c.index_detail)
        self.decoder = Decoder(c.index_size, c.width, c.latent, c.index_detail)
        self.mixture = MixtureHead(
            c.width, 1 if gaussian else c.components, c.value_size, c.least_scale
        )
        if not gaussian:
            self.network = PointEnergy(c.width, c.energy_width, c.value_size, c.value_detail)
            self.log_sizes = nn.Parameter(torch.full((c.dynamics_steps,), c.least_scale).log())

    def energy_of(self, features: Tensor, mixture: Mixture, frozen: bool = False) -> Energy:
        """E at these locations. If `frozen`, gradients reach x but no weight."""
        if self.config.energy == "gaussian":
            return lambda x: -mixture.log_density(x)
        style, weights = self.network.style(features), {}
        if frozen:
            style, mixture = style.detach(), mixture.detach()
            weights = {name: weight.detach() for name, weight in self.network.named_parameters()}

        def energy(x: Tensor) -> Tensor:
            learned = torch.func.functional_call(self.network, weights, (x, style))
            # The bowl keeps a free energy normalisable.
            tilted = self.config.energy == "tilted"
            return learned + (-mixture.log_density(x) if tilted else x.square().sum(-1) / 2)

        return energy

    def move(
        self,
        energy: Energy,
        x: Tensor,
        generator: torch.Generator | None = None,
        reverse: bool = False,
    ) -> tuple[Tensor, Tensor]:
        """The learned dynamics: where x ends, and the change in kinetic energy."""
        sizes = x.new_zeros(0) if self.config.energy == "gaussian" else self.log_sizes.exp()
        return simulate(
            energy,
            x,
            sizes.flip(0) if reverse else sizes,
            self.config.dynamics == "langevin",
            generator,
        )

    def by_location(self, x: Tensor) -> Tensor:
        """(B, n, ...) as (B, L, K, ...)."""
        return x[:, :, None] if self.config.index_size else x[:, None]

    @torch.no_grad()
    def infer(
        self, x: Tensor, t: Tensor | None = None, visible: Tensor | None = None
    ) -> torch.distributions.Normal:
        """q(theta | the visible points). x is (B, n, d), t (B, n, index size), visible (B, n)."""
        visible = self.check_sets(x, t, visible)
        shown = visible[..., None]
        points = self.encoder.points(x.where(shown, 0), t if t is None else t.where(shown, 0))
        return self.encoder(points, visible)

    @torch.no_grad()
    def features(self, x: Tensor) -> Tensor:
        """The pooled encoder features of unconditional sets, for a linear probe."""
        return self.encoder.pool(self.encoder.points(x, None), self.check_sets(x, None, None))

    def given(self, theta: Tensor, t: Tensor | None = None) -> tuple[Energy, Mixture]:
        """The energy and the initial sampler, at indices t."""
        if (t is None) == bool(self.config.index_size):
            raise InputError(
                "A conditional process needs indices t, and an unconditional one none."
            )
        features = self.decoder(theta, t)
        mixture = self.mixture(features)
        return self.energy_of(features, mixture), mixture

    @torch.no_grad()
    def propose(
        self, theta: Tensor, t: Tensor | None, count: int, generator: torch.Generator | None = None
    ) -> tuple[Tensor, Tensor]:
        """The sampler's draws (B, L, count, d), and log weights whose mean exp estimates Z."""
        check_number("The number of points", count, 1, whole=True)
        energy, mixture = self.given(theta, t)
        start = mixture.sample(count, generator)
        x, kinetic = self.move(energy, start, generator)
        return x, -energy(x) - kinetic - mixture.log_density(start)

    def sample(
        self,
        theta: Tensor,
        t: Tensor | int,
        generator: torch.Generator | None = None,
        choices: int = 8,
    ) -> Tensor:
        """(B, n, d): a value at each index, or `t` points. Each is picked from `choices`."""
        if isinstance(t, int):
            x, weights = self.propose(theta, None, t * choices, generator)
            order = torch.randperm(t * choices, generator=generator, device=x.device).view(
                t, choices
            )
            x, weights = x[:, 0, order], weights[:, 0, order]
        else:
            x, weights = self.propose(theta, t, choices, generator)
        return x.take_along_dim(pick(weights, generator)[..., None, None], 2)[:, :, 0]

    @torch.no_grad()
    def expect(self, theta: Tensor, t: Tensor) -> Tensor:
        """(B, n, d): the mean value at each index given theta.

        Two quadrature nodes for each of the sampler's components; random draws would speckle.
        """
        energy, mixture = self.given(theta, t)
        if self.config.energy == "gaussian":
            return mixture.means[:, :, 0]
        scales = mixture.log_scales.exp()
        x = torch.cat([mixture.means - scales, mixture.means + scales], 2)
        weights = -energy(x) - mixture.log_density(x)
        return (weights.softmax(2)[..., None] * x).sum(2)

    def check_sets(self, x: Tensor, t: Tensor | None, visible: Tensor | None) -> Tensor:
        """The mask of points to use, once the sets are known to be usable."""
        size, index_size = self.config.value_size, self.config.index_size
        if (
            not isinstance(x, Tensor)
            or x.ndim != 3
            or x.shape[2] != size
            or x.dtype != torch.float32
        ):
            found = f"{x.dtype} {tuple(x.shape)}" if isinstance(x, Tensor) else type(x).__name__
            raise InputError(f"x must be a float32 tensor (sets, points, {size}), not {found}.")
        expected = (*x.shape[:2], index_size) if index_size else None
        if (found_shape := None if t is None else tuple(t.shape)) != expected:
            raise InputError(f"For this x, t must have shape {expected}, not {found_shape}.")
        if visible is None:
            visible = torch.ones(x.shape[:2], dtype=torch.bool, device=x.device)
        if visible.shape != x.shape[:2] or visible.dtype != torch.bool:
            raise InputError(f"visible must be a bool tensor of shape {tuple(x.shape[:2])}.")
        if not (len(x) and visible.any(1).all()):
            raise InputError("A set is empty. Each needs at least one visible point.")
        whole = x if t is None else torch.cat([x, t], 2)
        if len(bad := (visible & ~whole.isfinite().all(2)).nonzero()):
            raise InputError(
                f"Point {bad[0, 1]} of set {bad[0, 0]} is NaN or infinite. Drop or hide it."
            )
        return visible


def draw_theta(posterior: torch.distributions.Normal, generator: torch.Generator | None) -> Tensor:
    noise = torch.randn(posterior.loc.shape, generator=generator, device=posterior.loc.device)
    return posterior.loc + posterior.scale * noise


def rebuild(config: dict[str, Any]) -> Process:
    return Process(ProcessConfig(**config))
