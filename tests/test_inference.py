import pytest
import torch
from torch import nn

from helpers.spen import layers, spectral
from helpers.spen.inference import compress, unroll, weighted_loss
from helpers.spen.paper import PaperEnergy

VISIBLE = torch.tensor([True, False, False])


def bowl(centre, curvature=2.0):
    return lambda z: (curvature * (z - centre).square()).sum(1) / 2


@pytest.mark.parametrize("detach", [False, True])
def test_quadratic_energy_matches_its_closed_form_in_value_and_gradient(detach):
    centre = torch.tensor([1.0, 2.0, -3.0], requires_grad=True)
    start, rate, steps = torch.full((1, 3), 0.5), 0.1, 4
    last = unroll(bowl(centre), start, VISIBLE, start, steps, rate, detach=detach, bounded=False)[
        -1
    ]
    shrink = 1 - 2 * rate
    torch.testing.assert_close(last[0, 1:], (centre + shrink**steps * (0.5 - centre))[1:])
    last.sum().backward()
    slope = 1 - (shrink if detach else shrink**steps)
    torch.testing.assert_close(centre.grad, torch.tensor([0, slope, slope]))


@pytest.mark.parametrize(("mirror", "factor"), [(False, 0.25), (True, 1.0)])
def test_a_step_in_logit_space_carries_the_slope_of_the_sigmoid(mirror, factor):
    zeros = torch.zeros(1, 3)
    (logits,) = unroll(bowl(1.0), zeros, VISIBLE, zeros, 1, 10.0, mirror=mirror)
    torch.testing.assert_close(logits, torch.tensor([[0, 10 * factor, 10 * factor]]))


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize(("kernel", "stride"), [(3, 1), (3, 2), (4, 2)])
def test_gradcheck_through_all_steps_and_the_tuned_layers(mirror, kernel, stride):
    data, visible = torch.rand(2, 2, 6, 6).double(), torch.rand(2, 1, 6, 6) < 0.5

    def last_iterate(weight, bias):
        def energy(z):
            return (
                layers.Softplus(2)(layers.convolve(z, weight, bias, stride)).square().sum((1, 2, 3))
            )

        return unroll(energy, data, visible, torch.zeros_like(data), 3, 0.1, mirror=mirror)[-1]

    inputs = [
        (0.3 * torch.randn(shape)).double().requires_grad_()
        for shape in ((2, 2, kernel, kernel), 2)
    ]
    assert torch.autograd.gradcheck(last_iterate, inputs, fast_mode=True)


def test_loss_weights_are_those_of_equation_4():
    assert weighted_loss(list(torch.tensor([3.0, 4.0, 5.0]))) == pytest.approx((1 + 2 + 5) / 3)


def test_compress_scales_each_image_and_leaves_zeros():
    images = torch.tensor([[[2.0, -8.0]], [[0.0, 0.0]]])
    assert compress(images).tolist() == [[[0.25, -1.0]], [[0.0, 0.0]]]


@pytest.mark.parametrize("side", [16, 32, 7])
def test_spectral_convolution_is_the_ordinary_one(side):
    layer, images = nn.Conv2d(3, 4, 5, padding=2), torch.randn(2, 3, side, side)
    ours = spectral.convolution(layer, side)(images.permute(2, 3, 0, 1)).permute(2, 3, 0, 1)
    torch.testing.assert_close(ours, layer(images), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("route", ["_spectral_stages", "_aligned_stages"])
def test_each_route_through_the_paper_energy_gives_plain_autograd_s_gradients(route):
    network = PaperEnergy((6, 6, 10, 10), 1.0, (0, 0))
    fonts, visible = torch.rand(2, 26, 32, 32), torch.rand(2, 26, 1, 1) < 0.5

    def gradients(stages):
        def energy(z):
            for stage in stages:
                z = stage(z)
            return z

        last = unroll(energy, fonts, visible, torch.zeros_like(fonts), 2, 10.0)[-1]
        return torch.cat(
            [g.flatten() for g in torch.autograd.grad(last.square().sum(), network.parameters())]
        )

    tuned = gradients(getattr(network, route)())
    plain = gradients(map_to_stock(network))
    assert (tuned - plain).norm() < 1e-2 * plain.norm()


def map_to_stock(network):
    return [
        nn.Softplus() if isinstance(layer, nn.Softplus) else layer
        for layer in network.eval().layers
    ]


def test_the_paper_energy_has_the_published_size():
    network = PaperEnergy((120, 140, 180, 220), 1.0, (0.3, 0.5))
    assert round(sum(weight.numel() for weight in network.parameters()) / 1e6, 2) == 3.58
