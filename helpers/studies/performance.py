"""Time every feature through its interface, at its usual size and at about ten times that."""

import json
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import papermill
import torch
from PIL import Image

import helpers
from helpers.clouds import CloudData, Clouds
from helpers.designer.drawing import EXAMPLE, Drawing
from helpers.ebp import cloud_metrics, shapes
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

NOTEBOOKS = Path(helpers.__file__).parents[1] / "notebooks"
#: Fonts by cell; the second has eight times the pixels.
CELLS = {"8x8": "Px_ATI_8x8", "16x32": "spleen-16x32"}


@dataclass(frozen=True)
class Case:
    """A feature at one size. A command's job is its arguments."""

    feature: str
    interface: str
    size: str
    job: Any
    with_memory: bool = False


@cache
def _whole_fonts() -> dict[str, PixelFont]:
    whole = (font for font in specimens() if font.drawn and len(font.glyphs) == 94)
    return {f.name: PixelFont(f.glyphs | {" ": Glyph.blank(4)}, f.name, 32, 26, 6) for f in whole}


def _write(font: PixelFont, path: Path) -> Path:
    write_atomically(*export(font, path).popitem())
    return path


def _letters(folder: Path, times: int) -> Iterator[Case]:
    test, count = helpers.load_fonts("open").test, 10 * times
    masks = random_masks(count, None, step_generator(1))
    for name in ("fast", "paper", "best"):
        job = partial(helpers.load_model(name).complete, test.glyphs[:count], masks)
        yield Case(f"Complete with `{name}`", "Python", f"{count} fonts", job)
    for index, font in enumerate(list(_whole_fonts().values())[: 30 * times]):
        _write(font, folder / "fonts" / f"{index}.bdf")
    job = partial(helpers.load_fonts, folder / "fonts")
    yield Case("Load a folder", "Python", f"{30 * times} fonts", job)
    scoring = ["evaluate", "fast", "--masks", times]
    yield Case("`spen evaluate fast`", "command", f"--masks {times}", scoring)
    train = ["train", "--out", folder / "run", "--set", f"steps={19 * times}"]
    yield Case("`spen train`", "command", f"{19 * times} steps", train)
    plan = {"notebook": str(NOTEBOOKS / "01_dataset.ipynb"), "grid": {"seed": list(range(times))}}
    write_atomically(grid := folder / "grid.yaml", json.dumps(plan))
    sweep = ["sweep", grid, "--out", folder / "sweep"]
    yield Case("`spen sweep` of notebook 1", "command", f"{times} run{'s' * (times > 1)}", sweep)


def _designer(folder: Path, times: int) -> Iterator[Case]:
    cell, name = list(CELLS.items())[times > 1]
    font = _whole_fonts()[name]
    drawing = Drawing(PixelFont({char: font.glyphs[char] for char in "AEGRS"}), True)
    yield Case("Font preview", "Python", cell, partial(helpers.complete_font, drawing, rounds=1))
    yield Case("All 94 glyphs", "Python", cell, partial(helpers.complete_font, drawing))
    editor, stroke = Editor(drawing, autosave=folder), font.glyphs["L"]
    yield Case(
        "Editor stroke", "widget", cell, partial(editor.paint, "L", stroke.ink.tolist(), stroke.top)
    )
    editor.refine()
    yield Case("Editor alternatives", "widget", cell, editor.suggest)
    yield Case("Editor download", "widget", cell, partial(editor.download, ".ttf"))
    Image.fromarray(set_text(font, "A E G R S")).save(sheet := folder / "sheet.png")
    yield Case("`spen complete`", "command", cell, ["complete", sheet, "-o", folder / "a.ttf"])

    picture, zoom = Image.open(EXAMPLE), round(3 * times**0.5)
    picture.resize((zoom * picture.width, zoom * picture.height), Image.Resampling.NEAREST).save(
        sheet
    )
    job = ["complete", sheet, "-o", folder / "b.ttf"]
    yield Case("`spen complete`, enlarged sheet", "command", f"{zoom * picture.width} px wide", job)
    small = _whole_fonts()[CELLS["8x8"]]
    extra = {chr(0x4E00 + index): small.glyphs["B"] for index in range(1000 * times)}
    source = _write(replace(small, glyphs=small.glyphs | extra), folder / "c.bdf")
    job = ["complete", source, "-o", folder / "c.ttf"]
    yield Case("`spen complete`, BDF to TTF", "command", f"{len(extra)} glyphs", job)


def _other_data(folder: Path, times: int) -> Iterator[Case]:
    images = load_images().test[: 100 * times] / 255
    visible = pixel_masks("mixed", len(images), (32, 32), step_generator(1))
    job: Any = partial(helpers.load_model("inpainter").complete, images, visible)
    yield Case("Inpaint", "Python", f"{len(images)} images", job)
    process, count = helpers.load_model("pixel-process"), 10 * times
    job = partial(complete_images, process, images[:count], visible[:count])
    yield Case("Eight process samples", "Python", f"{count} images", job)
    rng, rows = np.random.default_rng(1), 2000 * times
    table = np.tanh(rng.normal(size=(rows, 8)) @ rng.normal(size=(8, 64)))
    table[rng.random(table.shape) < 0.2] = np.nan
    yield Case("`impute`", "Python", f"{rows} x 64", partial(helpers.impute, table))


def _clouds(folder: Path, times: int) -> Iterator[Case]:
    model, points = helpers.load_model("cloud-process"), 1024 * times
    some = Clouds(torch.rand(16, points, 2, generator=step_generator(1)) - 0.5, torch.zeros(16))
    run = shapes.prepare_clouds(CloudData("uniform", [], some, some, some), points=points // 4)
    thetas, size = shapes.codes(model, some.points), f"{points} points"
    for feature, job in (
        ("Generate 16 clouds", partial(shapes.generate, model, thetas, points)),
        ("Denoise 16 clouds", partial(shapes.denoise, model, some.points, 0.1)),
        ("A training step on clouds", partial(Stepper(run.model, run.task, run.recipe), 0)),
    ):
        yield Case(feature, "Python", size, job, with_memory=True)
    scoring = partial(cloud_metrics.chamfer_matrix, *[some.points.numpy()] * 2)
    yield Case("Chamfer matrix of 16 clouds", "Python", size, scoring)


def _unsized(folder: Path) -> Iterator[Case]:
    yield Case("`spen --help`", "command", "", ["--help"])
    test = helpers.load_fonts("open").test
    for name in ("fast", "paper", "best"):
        click = Explorer(test, {name: helpers.load_model(name)}).random_mask.click
        yield Case(f"Explorer click with `{name}`", "widget", "", click)
    explorer = ContextExplorer(helpers.load_model("pixel-process"), load_images().test)
    yield Case("Context explorer", "widget", "", explorer.redraw)
    for path in sorted(NOTEBOOKS.glob("*.ipynb")):
        given = {"output_dir": str(folder / path.stem)}
        job = partial(papermill.execute_notebook, path, None, given, progress_bar=False)
        yield Case(path.stem, "notebook", "", job)


def _peak_megabytes(job: Callable[[], object]) -> int:
    """The most memory that torch holds at once during `job`, beyond what it held before."""
    with torch.profiler.profile(profile_memory=True) as profile:
        job()
    assert profile.profiler and profile.profiler.kineto_results
    events = profile.profiler.kineto_results.events()
    changes = sorted((e.start_ns(), e.nbytes()) for e in events if e.name() == "[memory]")
    return int(np.cumsum([change for _, change in changes]).max()) >> 20


def _measure(case: Case) -> Row:
    row: Row = {"feature": case.feature, "interface": case.interface, "size": case.size}
    if case.interface == "command":
        return row | dict(zip(("seconds", "megabytes"), time_command(*case.job)))
    (row["seconds"],) = seconds(case.job, repeats=1, warm_up=0)
    if row["seconds"] < 8:  # the first call also pays for warming up
        (row["seconds"],) = seconds(case.job, repeats=3, warm_up=0)
    if case.with_memory:
        row["megabytes"] = _peak_megabytes(case.job)
    return row


def performance(study: Study) -> Iterator[Row]:
    sized = _letters, _designer, _other_data, _clouds
    groups: list[Any] = [partial(group, times=times) for group in sized for times in (1, 10)]
    for group in (*groups, _unsized):
        with tempfile.TemporaryDirectory() as folder:
            yield from map(_measure, group(Path(folder)))
