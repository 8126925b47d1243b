"""A pixel-font editor for notebooks: draw a few glyphs and see the rest fill in."""

import io
import tempfile
import time
import uuid
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import anywidget
import numpy as np
import traitlets

from helpers.designer.canvas import Canvas, extent
from helpers.designer.completion import CompletedFont, complete_font, legal_family
from helpers.designer.decoding import ROUNDS
from helpers.designer.drawing import Drawing, read_drawing
from helpers.designer.spacing import Spacing
from helpers.errors import InputError, check_choice, check_number
from helpers.files import Pathlike, write_atomically
from helpers.fonts.bitmap import ASCII, MAX_CELL, Glyph, PixelFont
from helpers.fonts.export import export
from helpers.fonts.outlines import postscript_name

_ACTIONS = (
    "select",
    "paint",
    "lock",
    "unlock",
    "suggest",
    "pick",
    "undo",
    "rename",
    "respace",
    "refine",
)


class Editor(anywidget.AnyWidget):
    """Drawn and locked glyphs make up `drawing`; the model generates all the others.

    Start from a `source` as `complete_font` reads it, or from nothing with capitals `height` pixels
    tall. Each change is saved to a file of this editor's own in the folder `autosave`.
    """

    _esm = Path(__file__).with_name("editor.js")
    _css = Path(__file__).with_name("editor.css")
    view = traitlets.Dict().tag(sync=True)

    def __init__(
        self,
        source: Pathlike | Drawing | None = None,
        chars: str | None = None,
        *,
        height: int = 7,
        autosave: Pathlike | None = "drawings",
    ) -> None:
        check_number("height", height, 3, 24, whole=True)
        if source is None:
            source = Drawing(PixelFont({}), monospaced=False)
        self.drawing = source if isinstance(source, Drawing) else read_drawing(source, chars)
        super().__init__()
        name = f"{time.strftime('%Y-%m-%d-%H%M%S')}-{uuid.uuid4().hex[:4]}.json"
        self.autosave = None if autosave is None else Path(autosave, name)
        self.history: list[Drawing] = []
        self.selected, self.height, self.handled = "A", height, 0
        self.columns: dict[str, int] = {}  # where on the grid each glyph was painted
        self.options: list[Glyph] = []
        self.completed: CompletedFont | None = None
        self.is_final = False
        self.on_msg(self._receive)
        self.refine()
        self._publish()

    def select(self, char: str) -> None:
        check_choice("character", char, ASCII)
        self.selected, self.options = char, []

    def paint(self, char: str, rows: list[list[int]], above: int) -> None:
        """Lock `char` as these pixels, of which `above` rows lie above the baseline."""
        glyph = Glyph.cropped(np.array(rows, bool), 0, above, 0)
        self.columns[char] = glyph.left
        if not glyph.ink.size:
            self.unlock(char)
            return
        drawn, mono = self.drawing.ascii, self.drawing.monospaced
        spacing = Spacing.of(drawn, mono) if drawn else Spacing.plain({char: glyph}, mono)
        changed = self._with({char: spacing.apply(glyph)}).checked()
        self._change(
            changed.respaced(True) if glyph.width > (spacing.cell or MAX_CELL) else changed
        )

    def lock(self, char: str) -> None:
        """Keep the generated glyph as it is now."""
        if self.completed:
            self._change(self._with({char: self.completed.font.glyphs[char]}))

    def unlock(self, char: str) -> None:
        """Let the model draw `char` again."""
        self.columns.pop(char, None)
        self._change(self._with({char: None}))

    def suggest(self, seed: int = 0) -> None:
        self.options = (
            self.refine().alternatives(self.selected, seed=seed) if self.drawing.ascii else []
        )

    def pick(self, index: int) -> None:
        self._change(self._with({self.selected: self.options[index]}))

    def undo(self) -> None:
        if self.history:
            self._show(self.history.pop())

    def rename(self, family: str) -> None:
        self._change(
            replace(self.drawing, font=replace(self.drawing.font, family=legal_family(family)))
        )

    def respace(self, monospaced: bool) -> None:
        drawing = self.drawing
        self._change(
            drawing.respaced(monospaced)
            if drawing.ascii
            else replace(drawing, monospaced=monospaced)
        )

    def upload(self, name: str, content: bytes, chars: str | None = None) -> None:
        """Replace the drawing with a sheet, a font or saved work. Undo brings the old one back."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, Path(name).name)
            path.write_bytes(content)
            self.columns = {}
            self._change(replace(read_drawing(path, chars), source=None))

    def refine(self) -> Any:
        """The finished font, in place of the one-pass preview that follows each change."""
        if not self.is_final:
            self._complete(ROUNDS)
        return self.completed

    def download(self, suffix: str) -> tuple[str, bytes]:
        """A file name and its content. ".json" is the work itself; a BMFont comes as a zip."""
        path = Path(postscript_name(self.drawing.font.family).removesuffix("-Regular") + suffix)
        if suffix == ".json":
            return path.name, self.drawing.to_json().encode()
        self.drawing.checked()
        files = export(self.refine().font, path)
        if len(files) == 1:
            return path.name, files[path]
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            for file, content in files.items():
                archive.writestr(file.name, content)
        return f"{path.stem}.zip", buffer.getvalue()

    def _with(self, changes: dict[str, Glyph | None]) -> Drawing:
        glyphs = {char: g for char, g in {**self.drawing.font.glyphs, **changes}.items() if g}
        return replace(self.drawing, font=replace(self.drawing.font, glyphs=glyphs))

    def _change(self, drawing: Drawing) -> None:
        self.history.append(self.drawing)
        self._show(drawing)

    def _show(self, drawing: Drawing) -> None:
        self.drawing = drawing
        self._complete(rounds=1)
        if self.autosave and drawing.ascii:
            write_atomically(self.autosave, drawing.to_json())

    def _complete(self, rounds: int) -> None:
        self.completed = complete_font(self.drawing, rounds=rounds) if self.drawing.ascii else None
        self.is_final = rounds == ROUNDS or not self.completed

    def _receive(self, widget: Any, message: dict[str, Any], buffers: list[Any]) -> None:
        action, arguments, problem = message["action"], message.get("arguments", []), ""
        try:
            if action == "download":
                name, content = self.download(*arguments)
                self.send({"name": name}, [content])
            elif action == "upload":
                self.upload(arguments[0], bytes(buffers[0]), arguments[1] or None)
            elif action in _ACTIONS:
                getattr(self, action)(*arguments)
        except (InputError, OSError) as error:
            problem = str(error)
        finally:
            self.handled = message.get("number", 0)
            self._publish(problem)

    def _publish(self, problem: str = "") -> None:
        font = self.completed.font if self.completed else self.drawing.font
        glyphs = {char: glyph for char, glyph in font.glyphs.items() if char in ASCII + " "}
        # The grid follows the drawn glyphs only, so that it holds still while the others change.
        drawn = extent(self.drawing.ascii) if self.drawing.ascii else Canvas(0, 0, 0)
        height = max(drawn.above, self.height)
        grid = Canvas(
            height + 3, max(drawn.below, height // 2) + 1, max(drawn.width + 3, height * 3 // 2 + 2)
        )
        if shown := glyphs.get(self.selected):
            grid = Canvas(*map(max, grid, extent({"": shown})))
        self.view = {
            "glyphs": {char: _describe(glyph) for char, glyph in glyphs.items()},
            "locked": "".join(self.drawing.ascii),
            "unsure": self.completed.least_sure() if self.completed else "",
            "options": [_describe(glyph) for glyph in self.options],
            "selected": self.selected,
            "column": min(
                self.columns.get(self.selected, 1), grid.width - (shown.width if shown else 0)
            ),
            "grid": grid._asdict() | {"capital": glyphs["H"].top if "H" in glyphs else height},
            "family": self.drawing.font.family,
            "monospaced": self.drawing.monospaced,
            "size": font.size,
            "final": self.is_final,
            "undoable": bool(self.history),
            "problem": problem,
            "handled": self.handled,
        }


def _describe(glyph: Glyph) -> dict[str, Any]:
    return vars(glyph) | {"ink": glyph.ink.astype(int).tolist()}
