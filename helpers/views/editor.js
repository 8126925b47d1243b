// The editor's front end. Python owns the font; this draws `view` and sends actions.

const ASCII = Array.from({ length: 94 }, (_, index) => String.fromCharCode(33 + index));
const FIRST = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"];
const ORDER = [...FIRST, ...ASCII.filter((char) => !FIRST.includes(char))];
const [LOCKED, GENERATED] = ["#1f5fd6", "#111"];
const REFINE_AFTER_MS = 900;
const MAX_UPLOAD_BYTES = 8 * 2 ** 20; // Jupyter drops the connection on messages over 10 MB

const PAGE = `
<div class="bar">
  <label>Name <input data-part="family" size="14"></label>
  <label><input data-part="monospaced" type="checkbox"> Monospaced</label>
  <button data-part="undo">Undo</button>
  <select data-part="format" aria-label="Format">
    <option>.ttf<option>.otf<option>.woff2<option>.bdf<option>.fnt<option>.png
  </select>
  <button data-part="download">Download font</button>
  <button data-part="save">Save work</button>
</div>
<div class="bar">
  <label>Open a sheet, a font or saved work <input data-part="upload" type="file"></label>
  <label>Glyphs in it <input data-part="chars" size="12" placeholder="AEGRS, or all"></label>
</div>
<div class="main">
  <div>
    <canvas data-part="grid" aria-label="Pixel canvas"></canvas>
    <div class="bar">
      <b data-part="title"></b>
      <button data-part="lock"></button>
      <button data-part="clear">Clear</button>
      <button data-part="suggest">Alternatives</button>
    </div>
    <div data-part="options" class="tiles"></div>
  </div>
  <div data-part="glyphs" class="tiles"></div>
</div>
<input data-part="text" aria-label="Sample text" value="The quick brown fox jumps over the lazy dog.">
<div class="sample"><canvas data-part="sample"></canvas></div>
<div data-part="status" role="status"></div>`;

function drawGlyph(context, glyph, x, baseline, zoom, colour) {
  context.fillStyle = colour;
  glyph.ink.forEach((row, r) =>
    row.forEach((on, c) => {
      if (on) context.fillRect((x + c) * zoom, (baseline - glyph.top + r) * zoom, zoom, zoom);
    }),
  );
}

function render({ model, el }) {
  el.classList.add("spen-editor");
  el.innerHTML = PAGE;
  const part = Object.fromEntries([...el.querySelectorAll("[data-part]")].map((e) => [e.dataset.part, e]));
  let view = model.get("view");
  let sent = view.handled;
  let [pixels, brush, seed, timer] = [[], null, 0, null];

  function send(action, args = [], buffers = []) {
    clearTimeout(timer);
    el.dataset.state = "busy";
    model.send({ action, arguments: args, number: ++sent }, undefined, buffers);
  }

  function tile(glyph, label, colour, onClick) {
    const { above, below, width } = view.grid;
    const zoom = Math.max(1, Math.round(30 / width));
    const [button, canvas] = [document.createElement("button"), document.createElement("canvas")];
    [canvas.width, canvas.height] = [width * zoom, (above + below) * zoom];
    if (glyph) {
      const x = Math.floor((width - (glyph.ink[0]?.length ?? 0)) / 2);
      drawGlyph(canvas.getContext("2d"), glyph, x, above, zoom, colour);
    }
    button.append(canvas, label);
    button.onclick = onClick;
    return button;
  }

  const gridZoom = () => Math.max(6, Math.floor(300 / (view.grid.above + view.grid.below)));

  function drawGrid() {
    const [{ above, below, width, capital }, zoom] = [view.grid, gridZoom()];
    [part.grid.width, part.grid.height] = [width * zoom, (above + below) * zoom];
    Object.assign(part.grid.dataset, { zoom, above });
    const context = part.grid.getContext("2d");
    const ink = brush !== null || view.locked.includes(view.selected) ? LOCKED : GENERATED;
    pixels.forEach((row, r) =>
      row.forEach((on, c) => {
        context.fillStyle = on ? ink : "#fff";
        context.fillRect(c * zoom, r * zoom, zoom - 1, zoom - 1);
      }),
    );
    context.fillStyle = "#d62728";
    for (const row of [above, above - capital]) context.fillRect(0, row * zoom - 1, width * zoom, 1);
  }

  function drawSample() {
    const glyphs = [...part.text.value].map((c) => view.glyphs[c] ?? view.glyphs[" "]).filter(Boolean);
    const { above, below } = view.grid;
    const zoom = above > 14 ? 2 : 3;
    part.sample.width = zoom * glyphs.reduce((sum, glyph) => sum + glyph.advance, 2);
    part.sample.height = zoom * (above + below);
    let pen = 1;
    for (const glyph of glyphs) {
      drawGlyph(part.sample.getContext("2d"), glyph, pen + glyph.left, above, zoom, GENERATED);
      pen += glyph.advance;
    }
  }

  function report(problem) {
    const legend = "Blue glyphs are yours. Orange frames mark those the model is least sure of.";
    const ready = view.size ? `Sharp at ${view.size} px and its multiples. ${legend}` : "Draw a letter between the red lines.";
    part.status.textContent = problem || (view.final ? ready : "Preview. Finishing the letters…");
    part.status.classList.toggle("problem", Boolean(problem));
  }

  function update() {
    // An answer to an older action must not wipe out strokes made since.
    if (brush !== null || model.get("view").handled < sent) return;
    view = model.get("view");
    sent = view.handled;
    const [{ above, below, width }, glyph] = [view.grid, view.glyphs[view.selected]];
    pixels = Array.from({ length: above + below }, (_, r) =>
      Array.from({ length: width }, (_, c) => glyph?.ink[r - above + glyph.top]?.[c - view.column] ?? 0),
    );
    part.glyphs.replaceChildren(
      ...ORDER.map((char) => {
        const locked = view.locked.includes(char);
        const button = tile(view.glyphs[char], char, locked ? LOCKED : GENERATED, () => send("select", [char]));
        button.dataset.char = char;
        for (const [name, on] of Object.entries({ locked, selected: char === view.selected, unsure: view.unsure.includes(char) }))
          button.classList.toggle(name, on);
        return button;
      }),
    );
    part.options.replaceChildren(...view.options.map((option, index) => tile(option, "", GENERATED, () => send("pick", [index]))));
    part.title.textContent = view.selected;
    part.lock.textContent = view.locked.includes(view.selected) ? "Unlock" : "Lock";
    if (document.activeElement !== part.family) part.family.value = view.family;
    part.monospaced.checked = view.monospaced;
    part.undo.disabled = !view.undoable;
    drawGrid();
    drawSample();
    report(view.problem);
    el.dataset.state = view.final ? "final" : "preview";
    if (!view.final && !view.problem) timer = setTimeout(() => send("refine"), REFINE_AFTER_MS);
  }

  const cellAt = (event) => [event.offsetY, event.offsetX].map((offset) => Math.floor(offset / gridZoom()));

  function paint(event) {
    const [row, column] = cellAt(event);
    if (brush === null || pixels[row]?.[column] === undefined) return;
    pixels[row][column] = brush;
    drawGrid();
  }

  part.grid.onpointerdown = (event) => {
    const [row, column] = cellAt(event);
    clearTimeout(timer);
    part.grid.setPointerCapture(event.pointerId);
    brush = pixels[row]?.[column] ? 0 : 1;
    paint(event);
  };
  part.grid.onpointermove = paint;
  part.grid.onpointerup = part.grid.onpointercancel = () => {
    if (brush === null) return;
    brush = null;
    send("paint", [view.selected, pixels, view.grid.above]);
  };
  part.clear.onclick = () => {
    clearTimeout(timer);
    pixels = pixels.map((row) => row.map(() => 0));
    drawGrid();
  };
  part.lock.onclick = () => send(view.locked.includes(view.selected) ? "unlock" : "lock", [view.selected]);
  part.suggest.onclick = () => send("suggest", [seed++]);
  part.undo.onclick = () => send("undo");
  part.family.onchange = () => send("rename", [part.family.value]);
  part.monospaced.onchange = () => send("respace", [part.monospaced.checked]);
  part.download.onclick = () => send("download", [part.format.value]);
  part.save.onclick = () => send("download", [".json"]);
  part.text.oninput = drawSample;
  part.upload.onchange = async () => {
    const [file] = part.upload.files;
    if (file.size > MAX_UPLOAD_BYTES) report("That file is over 8 MB. Open it with Editor(path) instead.");
    else send("upload", [file.name, part.chars.value], [await file.arrayBuffer()]);
    part.upload.value = "";
  };

  function offer(message, buffers) {
    const url = URL.createObjectURL(new Blob(buffers));
    Object.assign(document.createElement("a"), { href: url, download: message.name }).click();
    setTimeout(() => URL.revokeObjectURL(url), 60000);
  }

  model.on("msg:custom", offer);
  model.on("change:view", update);
  update();
  return () => clearTimeout(timer);
}

export default { render };
