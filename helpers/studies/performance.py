"""Time every feature through its interface, at its usual size and at ten times that."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from PIL import Image

import helpers
from helpers.clouds import CloudData, Clouds
from helpers.designer.drawing import Drawing
from helpers.ebp import shapes
from helpers.ebp.pixels import complete_images
from helpers.files import write_atomically
from helpers.fonts.bitmap import Glyph, PixelFont
from helpers.fonts.export import export, set_text
from helpers.fonts.material import specimens
from helpers.images import load_images
from helpers.masks import pixel_masks, random_masks
from helpers.studies import Study
from helpers.studies.benchmark import seconds, time_command
from helpers.tables import Row
from helpers.training import step_generator
from helpers.training.stepper import Stepper
from helpers.views.editor import Editor
from helpers.views.explorer import Explorer
from helpers.views.sets import ContextExplorer

Job = Callable[[], object]
#: (feature, interface, size, the job or its finished measurement)
Case = tuple[str, str, str, Job | tuple[float, int]]


def _pixel_font(name: str) -> PixelFont:
    glyphs = next(font.glyphs for font in specimens() if font.name == name)
    space = {" ": Glyph.blank(4)}
    return PixelFont(glyphs | space, name, 32, 26, 6)


def _letters(folder: Path) -> Iterator[Case]:
    yield "load the corpus", "Python", "1,835 fonts", lambda: helpers.load_fonts("open")
    test = helpers.load_fonts("open").test
    for name in ("fast", "paper", "best"):
        model = helpers.load_model(name)
        for count in (20, 200):
            masks = random_masks(count, None, step_generator(1))
            yield (
                f"complete with `{name}`",
                "Python",
                f"{count} fonts",
                partial(model.complete, test.glyphs[:count], masks),
            )
        yield (
            f"explorer click with `{name}`",
            "widget",
            "1 font",
            Explorer(test, {name: model}).random_mask.click,
        )
    yield (
        "`spen evaluate fast`",
        "command",
        "1 mask",
        time_command("evaluate", "fast", "--masks", 1),
    )
    fonts = [font for font in specimens() if font.drawn and len(font.glyphs) == 94]
    for count in (30, 300):
        (files := folder / str(count)).mkdir()
        for index, font in enumerate(fonts[:count]):
            whole = PixelFont(font.glyphs, font.name, 32, 26, 6)
            write_atomically(*export(whole, files / f"{index}.bdf").popitem())
        yield "render a folder", "Python", f"{count} fonts", partial(helpers.load_fonts, files)


def _designer(folder: Path) -> Iterator[Case]:
    for name, size in (("Px_ATI_8x8", "8x8"), ("spleen-16x32", "16x32")):
        font = _pixel_font(name)
        drawing = Drawing(PixelFont({char: font.glyphs[char] for char in "AEGRS"}), True)
        yield "font preview", "Python", size, partial(helpers.complete_font, drawing, rounds=1)
        yield "all 94 glyphs", "Python", size, partial(helpers.complete_font, drawing)
        editor = Editor(drawing, autosave=folder)
        yield (
            "editor stroke",
            "widget",
            size,
            partial(editor.paint, "L", font.glyphs["L"].ink.tolist(), font.glyphs["L"].top),
        )
        yield "editor alternatives", "widget", size, editor.suggest
        Image.fromarray(set_text(font, "A E G R S")).save(sheet := folder / f"{name}.png")
        yield (
            "`spen complete`",
            "command",
            size,
            time_command("complete", sheet, "-o", sheet.with_suffix(".ttf")),
        )
    picture = Image.open(folder / "Px_ATI_8x8.png")
    picture.resize((64 * picture.width, 64 * picture.height)).save(sheet := folder / "large.png")
    yield (
        "`spen complete`",
        "command",
        "8x8, enlarged 64 times",
        time_command("complete", sheet, "-o", folder / "large.ttf"),
    )


def _other_data(folder: Path) -> Iterator[Case]:
    images, inpainter, process = (
        load_images().test,
        *map(helpers.load_model, ("inpainter", "pixel-process")),
    )
    for count in (100, 1000):
        visible = pixel_masks("mixed", count, (32, 32), step_generator(1))
        yield (
            "inpaint",
            "Python",
            f"{count} images",
            partial(inpainter.complete, images[:count] / 255, visible),
        )
    for count in (2, 20):
        yield (
            "8 process samples",
            "Python",
            f"{count} images",
            partial(complete_images, process, images[:count] / 255, visible[:count]),
        )
    yield "context explorer", "widget", "1 image", ContextExplorer(process, images).redraw
    rng = np.random.default_rng(1)
    for rows in (2000, 20_000):
        table = np.tanh(rng.normal(size=(rows, 8)) @ rng.normal(size=(8, 64)))
        table[rng.random(table.shape) < 0.2] = np.nan
        yield "impute", "Python", f"{rows} x 64", partial(helpers.impute, table)


def _clouds(folder: Path) -> Iterator[Case]:
    model = helpers.load_model("cloud-process")
    for points in (1024, 10_240):
        some = Clouds(torch.rand(16, points, 2, generator=step_generator(1)) - 0.5, torch.zeros(16))
        size = f"16 clouds of {points} points"
        yield (
            "generate clouds",
            "Python",
            size,
            partial(shapes.generate, model, shapes.codes(model, some.points), points),
        )
        yield "denoise clouds", "Python", size, partial(shapes.denoise, model, some.points, 0.1)
        run = shapes.prepare_clouds(CloudData("uniform", [], some, some, some), points=points // 8)
        yield (
            "cloud training step",
            "Python",
            size,
            partial(Stepper(run.model, run.task, run.recipe), 0),
        )


def _peak_megabytes(job: Job) -> int:
    """The most memory that torch holds at once during `job`, beyond what it held before."""
    with torch.profiler.profile(profile_memory=True) as profile:
        job()
    assert profile.profiler and profile.profiler.kineto_results
    events = sorted(
        (e.start_ns(), e.nbytes())
        for e in profile.profiler.kineto_results.events()
        if e.name() == "[memory]"
    )
    return int(np.cumsum([change for _, change in events]).max()) >> 20


def performance(study: Study) -> Iterator[Row]:
    command = [sys.executable, "-m", "helpers.cli", "--help"]
    cases: list[Case] = [
        ("`spen --help`", "command", "", partial(subprocess.run, command, capture_output=True))
    ]
    with tempfile.TemporaryDirectory() as folder:
        groups = [group(Path(folder)) for group in (_letters, _designer, _other_data, _clouds)]
        for feature, interface, size, job in chain(cases, *groups):
            row: Row = {"feature": feature, "interface": interface, "size": size}
            if isinstance(job, tuple):
                row["seconds"], row["megabytes"] = job
            else:
                (first,) = seconds(job, repeats=1, warm_up=0)
                row["seconds"] = (
                    first
                    if first > 3
                    else seconds(job, repeats=1 if first > 0.5 else 5, warm_up=0)[0]
                )
                if "cloud" in feature:
                    row["megabytes"] = _peak_megabytes(job)
            yield row
