import math
from functools import partial

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.distributions import Normal

import helpers
from helpers.ebp.dynamics import metropolis, simulate
from helpers.ebp.gaussian import GaussianProcess
from helpers.ebp.networks import Mixture
from helpers.ebp.objective import Objective
from helpers.ebp.pixels import complete_images
from helpers.ebp.process import Process, ProcessConfig
from helpers.ebp.toy import GRID, Toy, predictive, train_toy
from helpers.errors import InputError
from helpers.images import load_images
from helpers.masks import pixel_masks
from helpers.studies.toys import fit_gp, held_out_nll
from helpers.training import step_generator


def small(**settings):
    return Process(ProcessConfig(width=16, latent=4, energy_width=8, value_detail=2, **settings))


@given(st.integers(1, 40), st.booleans())
def test_sets_of_any_size_are_exchangeable(count, conditional):
    model = small(index_size=int(conditional))
    x, t, order = torch.randn(2, count, 1), torch.randn(2, count, 1), torch.randperm(count)

    def score(rows):
        places = t[:, rows] if conditional else None
        theta = model.infer(x[:, rows], places).loc
        return theta, model.given(theta, places)[0](model.by_location(x[:, rows])).sum((1, 2))

    torch.testing.assert_close(score(order), score(order.sort().values), atol=1e-4, rtol=1e-4)


def test_padding_under_the_mask_is_ignored():
    model, (x, t) = small(), torch.randn(2, 1, 5, 1)
    padded = [torch.cat([part, torch.full((1, 3, 1), torch.nan)], 1) for part in (x, t)]
    torch.testing.assert_close(
        model.infer(*padded, torch.arange(8)[None] < 5).loc, model.infer(x, t).loc
    )


@torch.no_grad()
def test_integrating_a_point_out_of_the_joint_gives_the_smaller_set_s_density():
    model, thetas, t = small(), torch.randn(8, 4), torch.tensor([[[-1.0], [0.5]]])

    def joint(places):
        energy = model.given(thetas, places.expand(8, -1, -1))[0](
            GRID.expand(8, places.shape[1], -1)[..., None]
        )
        total = energy[:, 0, :, None] + energy[:, 1, None] if places.shape[1] == 2 else energy[:, 0]
        return (-total).flatten(1).softmax(1).mean(0).view(total.shape[1:])

    torch.testing.assert_close(joint(t).sum(1), joint(t[:, :1]))


def test_the_gaussian_energy_integrates_to_the_closed_form():
    gp, t, x = (
        GaussianProcess(0.7, 1.0, 0.5),
        torch.tensor([[[-1.0], [0.0]]]),
        torch.tensor([[[0.3], [0.8]]]),
    )
    energies = gp.energy(x, t, torch.randn(200_000, 24)).sum(1) + 2 * math.log(
        0.5 * math.sqrt(2 * math.pi)
    )
    exact = gp.marginal(t).log_prob(x[..., 0])
    assert (-energies).exp().mean().log() == pytest.approx(exact.item(), abs=0.01)
    chained = gp.marginal(t[:, :1]).log_prob(x[:, :1, 0]) + gp.predictive(
        x[:, :1], t[:, :1], x[:, 1:], t[:, 1:]
    )
    assert chained.item() == pytest.approx(exact.item(), abs=1e-4)


@torch.no_grad()
def test_a_neural_process_is_the_gaussian_special_case():
    energy, mixture = small(energy="gaussian").given(torch.randn(1, 4), torch.randn(1, 3, 1))
    x = torch.randn(1, 3, 1, 1)
    torch.testing.assert_close(
        -energy(x), Normal(mixture.means, mixture.log_scales.exp()).log_prob(x)[..., 0]
    )


def two_wells(x):
    return -torch.logaddexp(-2 * (x - 1).square() + math.log(3), -2 * (x + 1).square())[..., 0]


@pytest.mark.parametrize("refresh", [True, False])
@torch.no_grad()
def test_the_sampler_s_weights_give_the_true_normaliser(refresh):
    sampler = Mixture(torch.zeros(1, 1, 1, 1), torch.full((1, 1, 1, 1), 0.4))
    start = sampler.sample(100_000)
    x, kinetic = simulate(two_wells, start, torch.full((3,), 0.3), refresh)
    weights, log_z = (
        -two_wells(x) - kinetic - sampler.log_density(start),
        math.log(4 * math.sqrt(math.pi / 2)),
    )
    assert weights.exp().mean().log() == pytest.approx(log_z, abs=0.015)
    assert weights.mean() < log_z  # the bound of Algorithm 1


def test_metropolis_finds_a_known_density():
    x = metropolis(two_wells, torch.zeros(4000, 1), 150, 0.7)
    assert (x.mean(), x.var()) == pytest.approx((0.5, 1.0), abs=0.06)


def test_the_dynamics_are_differentiable():
    def end(centre, sizes):
        start = torch.ones(3, 2).double()
        return simulate(
            lambda x: (x - centre).square().sum(1), start, sizes, generator=step_generator(0)
        )

    assert torch.autograd.gradcheck(
        end, [torch.rand(2).double().requires_grad_() for _ in range(2)]
    )


def test_the_posterior_near_a_noisy_point_matches_bayes_rule():
    prior = Mixture(torch.zeros(1, 1, 1, 1), torch.zeros(1, 1, 1, 1))
    drawn = prior.sample_near(torch.full((1, 1, 20_000, 1), 2.0), 1.0, None)
    assert (drawn.mean(), drawn.var()) == pytest.approx((1, 0.5), abs=0.02)


def test_a_mixture_s_density_is_the_mean_of_its_gaussians():
    means, log_scales, x = torch.randn(3, 2, 1, 5, 3)
    each = Normal(means[:, :, None], log_scales.exp()[:, :, None]).log_prob(x[..., None, :]).sum(-1)
    torch.testing.assert_close(Mixture(means, log_scales).log_density(x), each.exp().mean(-1).log())


@torch.no_grad()
def test_the_expected_value_matches_fine_quadrature():
    model, theta, t = helpers.load_model("pixel-process"), torch.zeros(1, 32), torch.rand(1, 50, 2)
    chances = (-model.given(theta, t)[0](GRID.expand(1, 50, -1)[..., None])).softmax(2)
    assert (model.expect(theta, t)[..., 0] - chances @ GRID).abs().mean() < 0.05


def test_training_pins_the_energy_s_offset():
    model, (x, t) = small(), torch.randn(2, 4, 6, 1)
    # The first shift of the second layer, times a large read-out, adds a constant to the energy.
    model.network.style.bias.data[24] = 100
    model.network.out.weight.data[0, 0] = 1
    Objective().loss(model, x, t, *[Normal(torch.zeros(4, 4), 1)] * 2).backward()
    assert model.network.style.bias.grad[24] > 1


def test_algorithm_1_moves_the_energy_and_the_sampler():
    model, (x, t) = small(energy="free"), torch.randn(2, 4, 6, 1)
    posterior = model.encoder(model.encoder.points(x, t), torch.ones(4, 6, dtype=torch.bool))
    Objective("nci", gradient_penalty=1).loss(model, x, t, posterior, Normal(0, 1)).backward()
    assert all(weight.grad.abs().sum() > 0 for weight in model.parameters())


def test_the_toy_is_learned_as_no_gaussian_can():
    toy = Toy("lines")
    density = partial(predictive, train_toy(toy, progress=False, steps=120), thetas=2)
    truth, ours, gp = (held_out_nll(toy, d, 20) for d in (None, density, fit_gp(toy).predictive))
    assert truth == pytest.approx(math.log(0.2 * math.sqrt(2 * math.pi * math.e)), abs=0.08)
    assert ours < min(truth + 0.1, gp - 0.5)


@pytest.mark.parametrize(
    ("x", "t", "message"),
    [
        (torch.zeros(1, 0, 1), torch.zeros(1, 0, 1), "empty"),
        (torch.tensor([[[0.0], [torch.nan]]]), torch.zeros(1, 2, 1), "Point 1 of set 0 is NaN"),
        (torch.zeros(5, 1), torch.zeros(5, 1), r"\(sets, points, 1\)"),
        (torch.zeros(1, 2, 1), None, "t must have shape"),
    ],
)
def test_bad_sets_are_explained(x, t, message):
    with pytest.raises(InputError, match=message):
        small().infer(x, t)


def test_completions_keep_the_context_ignore_the_rest_and_differ():
    model, truth = helpers.load_model("pixel-process"), load_images().test[:2] / 255
    visible = pixel_masks("top", 2, (32, 32), step_generator(0))
    samples = complete_images(model, truth, visible, 2)
    assert torch.equal(samples, complete_images(model, truth.where(visible, torch.nan), visible, 2))
    assert torch.equal(samples[0, :, :, :16], truth[:, :, :16])
    assert (samples[0] - samples[1]).abs().max() > 0.3
