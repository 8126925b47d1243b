"""The widgets in real JupyterLab. With SPEN_SCREENSHOTS set to a folder, pictures go there."""

import os
import re
import shutil
import socket
import statistics
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright
from samples import shapes, subset

from helpers.designer.drawing import EXAMPLE, read_drawing
from helpers.fonts.bitmap import ASCII

pytestmark = pytest.mark.browser
NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
expect.set_options(timeout=90_000)
# Milliseconds from a click to the frame that shows its picture.
CLICK_TO_PICTURE = """button => new Promise(resolve => {
    const start = performance.now();
    const observer = new MutationObserver(() => {
        observer.disconnect();
        requestAnimationFrame(() => resolve(performance.now() - start));
    });
    const picture = button.closest('.widget-vbox').querySelector('.widget-html-content');
    observer.observe(picture, {childList: true});
    button.click();
})"""


@pytest.fixture
def run_in_lab(tmp_path):
    """Opens a notebook and runs it as far as the cell that makes a widget."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    (root := tmp_path / "notebooks").mkdir()
    options = [
        f"--port={port}",
        "--ip=127.0.0.1",
        "--no-browser",
        "--allow-root",
        "--IdentityProvider.token=test",
    ]
    options += [
        "--expose-app-in-browser",
        "--LabApp.news_url=None",
        "--LabApp.extension_manager=readonly",
    ]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    private = {
        f"JUPYTER_{name}_DIR": str(tmp_path / name) for name in ("CONFIG", "DATA", "RUNTIME")
    }
    server = subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options], cwd=root, env=os.environ | private
    )
    try:
        while not list(tmp_path.glob("RUNTIME/jpserver-*.json")):
            assert server.poll() is None
            time.sleep(0.1)
        with sync_playwright() as playwright:
            chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
            assert chromium, "Install Chromium, or set CHROMIUM to its location."
            page = playwright.chromium.launch(executable_path=chromium).new_page(
                viewport={"width": 1500, "height": 2400}
            )

            def run(name, widget):
                notebook = nbformat.read(NOTEBOOKS / f"{name}.ipynb", 4)
                cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
                last = next(i for i, cell in enumerate(cells) if f"{widget}(" in cell.source)
                notebook.cells = [
                    nbformat.v4.new_code_cell(cell.source) for cell in cells[: last + 1]
                ]
                notebook.metadata.pop("widgets", None)
                nbformat.write(notebook, root / "n.ipynb")
                page.goto(f"http://127.0.0.1:{port}/lab/tree/n.ipynb?token=test")
                expect(page.get_by_text(re.compile(r"\| Idle"))).to_be_visible()
                page.evaluate("() => { jupyterapp.commands.execute('notebook:run-all-cells') }")
                return page

            yield run
    finally:
        server.terminate()
        server.wait()


def photograph(locator, name):
    if folder := os.environ.get("SPEN_SCREENSHOTS"):
        locator.screenshot(path=Path(folder, f"{name}.png"))


def test_the_explorer_answers_every_control(run_in_lab):
    page = run_in_lab("06_mask_explorer", "Explorer")
    explorer = page.locator(".widget-vbox")
    score = explorer.get_by_text(re.compile(r"^IoU \d"))
    expect(score).to_be_visible()

    def changes_the_score(action):
        before = score.inner_text()
        action()
        expect(score).not_to_have_text(before)

    changes_the_score(explorer.get_by_role("button", name="M", exact=True).click)
    changes_the_score(lambda: explorer.get_by_label("Font").select_option(index=70))
    changes_the_score(lambda: explorer.get_by_role("slider").last.press("ArrowLeft"))
    changes_the_score(lambda: explorer.get_by_role("slider").last.press("ArrowRight"))
    photograph(explorer, "explorer")
    random_mask = explorer.get_by_role("button", name="Random mask")
    changes_the_score(random_mask.click)
    times = [random_mask.evaluate(CLICK_TO_PICTURE) for _ in range(15)]
    print(f"Click to picture: {statistics.median(times):.0f} ms")
    explorer.get_by_role("slider").first.press("ArrowRight")
    expect(explorer.get_by_text(re.compile("^Step 2"))).to_be_visible()
    explorer.get_by_label("Model").select_option(label="paper")
    expect(explorer.get_by_text(re.compile("^Step 3"))).to_be_visible()


def test_draw_complete_and_download_in_the_editor(run_in_lab, tmp_path):
    page = run_in_lab("07_complete_your_font", "Editor")
    editor = page.locator(".spen-editor")

    def part(name):
        return editor.locator(f"[data-part={name}]")

    def settle():
        expect(editor).to_have_attribute("data-state", "final")

    def download(button):
        with page.expect_download() as started:
            part(button).click()
        started.value.save_as(path := tmp_path / started.value.suggested_filename)
        return path

    settle()
    editor.locator("[data-char=k]").click()
    part("suggest").click()
    expect(part("options").locator("button").first).to_be_visible()
    photograph(editor, "editor")
    part("options").locator("button").first.click()
    expect(editor.locator(".locked")).to_have_count(6)
    part("undo").click()
    expect(editor.locator(".locked")).to_have_count(5)

    editor.locator("[data-char=L]").click()
    settle()
    part("clear").click()
    drawn = subset("6x9", "L")
    zoom, above = (int(part("grid").get_attribute(f"data-{name}")) for name in ("zoom", "above"))
    for row, column in zip(*drawn["L"].ink.nonzero()):
        part("grid").click(
            position={"x": (column + 1.5) * zoom, "y": (above - drawn["L"].top + row + 0.5) * zoom}
        )
    part("text").fill("Hello")
    settle()
    font = shapes(read_drawing(download("download")).font.glyphs)
    assert set(font) == set(ASCII)
    assert {char: font[char] for char in "AEGRSL"} == shapes(
        read_drawing(EXAMPLE).font.glyphs | drawn
    )

    work = download("save")
    part("upload").set_input_files(EXAMPLE)
    expect(editor.locator(".locked")).to_have_count(5)
    part("upload").set_input_files(work)
    expect(editor.locator(".locked")).to_have_count(6)
