import socket
import subprocess
import sys
import time

import pytest
import torch
from samples import spen

import helpers
from helpers.errors import InputError, TrainingError
from helpers.presets import prepare
from helpers.spen.completers import INITIALISATIONS
from helpers.storage import read_tensors
from helpers.training import Recipe, epoch_indices, loop
from helpers.training.muon import orthogonalise

TINY = {"widths": (8, 8), "depths": (1,), "batch": 4, "progress": False}
TINY_PAPER = {"widths": (4, 4, 4, 4), "batch": 2, "steps": 6, "checks": 2, "progress": False}
# A run with dropout, in a process of its own, that checkpoints at every step.
SCRIPT = """
import sys, torch, helpers
from torch import nn
from helpers.masks import random_masks
from helpers.training import loop
loop.CHECKPOINT_SECONDS = 0
torch.manual_seed(0)
folder, dropout, steps = sys.argv[1], float(sys.argv[2]), int(sys.argv[3])
network = nn.Sequential(nn.Linear(6, 16), nn.SiLU(), nn.Dropout(dropout), nn.Linear(16, 1))
network.forward = lambda z, visible, forward=network.forward: forward(z)
masks = lambda count, generator: random_masks(count, None, generator, 6)
data = torch.randn(100, 1) + 0.1 * torch.randn(100, 6)
helpers.fit_energy(network, data, masks, folder, steps=steps, batch=8, progress=False)
"""


def weights(folder):
    return read_tensors(folder / "model.safetensors")[0]


def assert_same(a, b):
    torch.testing.assert_close(a.state_dict(), b.state_dict(), atol=0, rtol=0)


def test_each_epoch_visits_every_sample_once_with_new_masks(few_fonts):
    recipe = Recipe(batch=4)
    order = torch.cat([epoch_indices(10, recipe, step) for step in range(5)]).view(2, 10)
    assert (order.sort().values == torch.arange(10)).all()
    assert not torch.equal(*order)
    task = prepare("fast", few_fonts, **TINY).task
    assert not torch.equal(task.draw(0)[1], task.draw(6)[1])


def test_muon_evens_out_singular_values():
    values = torch.linalg.svdvals(orthogonalise(torch.randn(2, 40, 12) * torch.logspace(0, -1, 12)))
    assert 0.6 < values.min() <= values.max() < 1.25


def test_the_seed_decides_the_result_and_the_global_generator_is_left_alone(few_fonts):
    before = torch.get_rng_state()
    first, again, other = (
        helpers.train("paper", few_fonts, **TINY_PAPER, seed=seed) for seed in (1, 1, 2)
    )
    assert_same(first, again)
    assert first.record["first_loss"] != other.record["first_loss"]
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize("preset", ["paper", "paper-adamw", "autoencoder"])
def test_an_interrupted_run_resumes_to_the_same_weights(preset, few_fonts, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    steps = prepare(preset, few_fonts, tmp_path, **TINY_PAPER).steps()
    for _ in range(4):
        next(steps)
    steps.close()
    resumed = prepare(preset, few_fonts, tmp_path, **TINY_PAPER)
    assert sum(1 for _ in resumed.steps()) == 2
    assert_same(helpers.load_model(tmp_path), helpers.train(preset, few_fonts, **TINY_PAPER))


def test_a_killed_process_resumes_to_the_same_weights(tmp_path):
    def command(folder):
        return [sys.executable, "-c", SCRIPT, tmp_path / folder, "0.2", "200"]

    with subprocess.Popen(command("killed")) as process:
        while not (tmp_path / "killed/model.safetensors").exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert (tmp_path / "killed" / loop.CHECKPOINT_FILE).exists()
    for folder in ("killed", "whole"):
        subprocess.run(command(folder), check=True)
    torch.testing.assert_close(
        weights(tmp_path / "killed"), weights(tmp_path / "whole"), atol=0, rtol=0
    )


def test_two_ranks_match_one_process(tmp_path):
    (script := tmp_path / "run.py").write_text(SCRIPT)
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    torchrun = [
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    for launcher, folder in (([], "one"), (torchrun, "two")):
        subprocess.run(
            [sys.executable, *launcher, script, tmp_path / folder, "0", "20"],
            check=True,
            timeout=120,
        )
    torch.testing.assert_close(
        weights(tmp_path / "one"), weights(tmp_path / "two"), atol=1e-4, rtol=1e-3
    )


def test_a_folder_with_another_run_is_not_overwritten(few_fonts, tmp_path):
    first = helpers.train("fast", few_fonts, tmp_path, steps=2, **TINY)
    with pytest.raises(InputError, match=r"other settings \(steps=2\)"):
        helpers.train("fast", few_fonts, tmp_path, steps=3, **TINY)
    assert_same(first, helpers.train("fast", few_fonts, tmp_path, steps=2, **TINY))


def test_a_diverged_run_says_so_and_keeps_its_best_model(few_fonts, tmp_path):
    run = prepare("fast", few_fonts, tmp_path, steps=8, checks=4, **TINY)
    steps = run.steps()
    for _ in range(4):
        next(steps)
    run.model.log_rate.data.fill_(torch.nan)
    with pytest.raises(TrainingError, match="diverged: the loss is nan at step 6"):
        list(steps)
    kept = helpers.load_model(tmp_path)
    assert all(weight.isfinite().all() for weight in kept.parameters())
    assert len(kept.record["history"]) == 2


def test_a_stalled_run_says_so(few_fonts, tmp_path):
    with pytest.raises(TrainingError, match="stalled"):
        helpers.train(
            "fast", few_fonts, tmp_path, steps=400, checks=8, rate=0, **TINY | {"batch": 1}
        )
    assert helpers.load_model(tmp_path).record["step"] < 400


@pytest.mark.parametrize(("train", "expected"), [(74.9, None), (75.0, "overfitting")])
def test_early_stopping_waits_for_a_five_point_gap(train, expected):
    scores = enumerate((70, 69, 68), 1)
    history = [{"step": 100 * n, "train": train, "validation": v} for n, v in scores]
    assert loop.stop_reason(history, Recipe(patience=2), floor=30) == expected
    assert loop.stop_reason(history, Recipe(patience=3), floor=30) is None


@pytest.mark.parametrize("init", INITIALISATIONS)
def test_each_initialisation_starts_where_the_paper_says(init, few_fonts):
    autoencoder = helpers.load_model("autoencoder")
    run = prepare("paper", few_fonts, init=init, autoencoder=autoencoder, **TINY_PAPER)
    glyphs, visible = (
        few_fonts.test.glyphs,
        helpers.letters_mask("AEGRS").expand(4, 26)[..., None, None],
    )
    expected = {
        "average": (few_fonts.train.glyphs.mean(0) - 0.5).expand_as(glyphs),
        "autoencoder": autoencoder(glyphs, visible)[0],
    }.get(init, torch.zeros_like(glyphs))
    if init == "random":
        assert run.model.train()(glyphs, visible)[0].std() == pytest.approx(1, abs=0.02)
    torch.testing.assert_close(run.finish()(glyphs, visible)[0], expected)


def test_a_short_run_beats_the_average_baseline(few_fonts):
    run = prepare(
        "fast", few_fonts, steps=100, widths=(32, 32), depths=(1,), batch=8, progress=False
    )
    assert run.finish().record["validation"] > run.task.floor + 3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"preset": "fats"}, "Did you mean 'fast'"),
        ({"stpes": 3}, "Did you mean 'steps'"),
        ({"steps": 0}, "steps must be"),
        ({"compress": "false"}, "True or False"),
        ({"widths": 3}, "must list 2"),
        ({"init": "autoencoder"}, "needs a model"),
    ],
)
def test_bad_settings_are_explained(few_fonts, settings, message):
    with pytest.raises(InputError, match=message):
        helpers.train(dataset=few_fonts, **settings)


def test_the_command_trains_and_evaluates(tmp_path):
    changes = [f"--set={change}" for change in ("steps=2", "checks=1", "widths=4,4", "rate=1e-3")]
    assert spen("train", "--out", tmp_path, *changes).returncode == 0
    assert helpers.load_model(tmp_path).record["settings"]["rate"] == 0.001
    assert "Mean IoU" in spen("evaluate", tmp_path, "--masks", 1).stdout
    failed = spen("evaluate", "designer")
    assert (failed.returncode, failed.stderr) == (
        1,
        "spen: designer is a 'designer' model, not a letters model.\n",
    )


def test_help_imports_nothing_heavy():
    code = "import sys, helpers.cli; print({'torch', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
