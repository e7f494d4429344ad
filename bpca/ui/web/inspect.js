// Linked inspection: one place, marked in every panel and on the picture. It only looks values up.

const cellsOf = (row) => (row.panels.find((panel) => panel.cells) ?? row.lead).cells;

function cellAt(cells, spot) {
  const across = cells.width / cells.tiles;
  const down = cells.height / cells.tiles;
  const column = Math.min(across - 1, Math.floor(spot.x * across));
  const row = Math.min(down - 1, Math.floor(spot.y * down));
  return { column, row, across, down };
}

const written = (value, digits) => value.toFixed(digits).replace(/^-(?=0\.?0*$)/, "").replace("-", "−");

function numberAt(cells, spot, column, row) {
  cells.bytes ??= new DataView(Uint8Array.from(atob(cells.values), (c) => c.charCodeAt(0)).buffer);
  const { across, down } = cellAt(cells, spot);
  const index = (spot.tileY * down + row) * cells.width + spot.tileX * across + column;
  return cells.bytes.getInt16(2 * index, true) * cells.unit;
}

function valueAt(cells, ...place) {
  const digits = cells.suffix ? 2 : clamp(2 - Math.floor(Math.log10(cells.unit * 32767)), 0, 6);
  return written(numberAt(cells, ...place), digits) + cells.suffix;
}

// One cell's value and, where that differs, the value that its colour stands for.
function cellValues(cells, spot) {
  const { column, row } = cellAt(cells, spot);
  const raw = valueAt(cells, spot, column, row);
  if (!cells.standard) return [[raw]];
  const [mean, deviation] = cells.standard;
  return [[raw, `${written(deviation && (numberAt(cells, spot, column, row) - mean) / deviation, 2)} SD`]];
}

// The lead's cells in the window of one pooled cell, row by row. Padding is a dot.
function windowValues(cells, spot, coarse) {
  const fine = cellAt(cells, spot);
  const [size, stride, padding] = cells.window;
  const span = (axis, index) => Array.from({ length: size[axis] }, (_, n) => index * stride[axis] - padding[axis] + n);
  const isInside = (x, y) => x >= 0 && y >= 0 && x < fine.across && y < fine.down;
  if (Math.max(...size) > 4) return [[`${size.join("×")} values`]];
  return span(0, coarse.row).map((y) =>
    span(1, coarse.column).map((x) => (isInside(x, y) ? valueAt(cells, spot, x, y) : "·")));
}

function describeRow(row, spot, coarse) {
  const isListed = (panel) => panel?.cells?.values && !(panel === row.lead && panel.cells.is_mean);
  const lines = [row.lead, ...row.panels].filter(isListed).map((panel) => {
    const values = panel === row.lead ? windowValues(panel.cells, spot, coarse) : cellValues(panel.cells, spot);
    const grid = make("span", "bp-values", ...values.flat().map((value) => make("span", "", value)));
    grid.style.setProperty("--columns", values[0].length);
    return make("div", "bp-line", drawTitle(panel), grid);
  });
  return lines.length ? lines : [make("div", "bp-note", "Show one channel to read its values.")];
}

// `frames` holds {frame, panel, row} for each panel with cells. Returns the readout to display.
function linkInspection(frames, picture, memory) {
  const [field, window] = [make("div", "bp-box bp-field"), make("div", "bp-box")];
  const text = make("div", "bp-reading");
  const close = make("button", "bp-close", "×");
  const readout = make("aside", "bp-readout", make("div", "bp-frame", picture, field, window), text, close);
  text.setAttribute("aria-live", "polite");
  close.setAttribute("aria-label", "Close the values");
  for (const item of frames) item.box = add(item.frame, "div", "bp-box");

  function show(spot) {
    memory.spot = spot;
    const source = spot && frames[spot.frame];
    readout.classList.toggle("bp-active", Boolean(source));
    if (!source || source.panel.cells.tiles !== spot.tiles) {
      for (const box of [field, window, ...frames.map((item) => item.box)]) box.hidden = true;
      text.replaceChildren(make("div", "bp-note", "Point at a map, tap it or use the arrow keys to see a cell’s values and where it comes from."));
      return;
    }
    for (const { box, row } of frames) {
      const { tiles } = cellsOf(row);
      const { row: y, column: x, down, across } = cellAt(cellsOf(row), spot);
      place(box, [spot.tileY * down + y, spot.tileX * across + x, 1, 1], down * tiles, across * tiles);
    }
    const { cells } = source.panel;
    const cell = cellAt(cellsOf(source.row), spot);
    place(window, [cell.row, cell.column, 1, 1], cell.down, cell.across);
    field.hidden = !cells.field;
    if (cells.field) {
      const [side, offset, step] = cells.field;
      const [size, stride] = cells.window;
      const around = (height, width) => [
        (cell.row + 0.5) * step + offset - height / 2, (cell.column + 0.5) * step + offset - width / 2, height, width];
      place(field, around(side, side));
      place(window, around(...size.map((cells, axis) => (cells * step) / stride[axis])));
    }
    const tile = cells.names[spot.tileY * cells.tiles + spot.tileX];
    const where = [source.row.label, tile, `row ${cell.row + 1}, column ${cell.column + 1}`];
    const alike = [...new Set(frames.map((item) => item.row))].filter((row) => row.label === source.row.label);
    const first = cellsOf(alike[0]);
    const notes = [
      first.standard && "Each value, and its colour: how many standard deviations (SD) it is above its map’s mean.",
      first.is_mean && alike[0].lead && "Each channel is pooled by itself. Show one channel to see a window’s values.",
      cells.field && "Solid: the window. Dashed: all that the cell can see, its receptive field.",
      !first.is_mean && alike[0].lead && cells.window[2].some(Boolean) && "A dot is padding, which repeats the edge.",
    ];
    text.replaceChildren(
      make("div", "bp-place", where.filter((part) => part).join(" · ")),
      ...alike.flatMap((row) => describeRow(row, spot, cell)),
      ...notes.map((note) => note && make("div", "bp-note", note)),
    );
  }

  frames.forEach(({ frame, panel, row }, index) => {
    const { tiles } = panel.cells;
    const inside = (share) => clamp(share, 0, 0.99999) * tiles;
    const moveTo = (across, down) => {
      const [x, y] = [inside(across), inside(down)];
      show({ frame: index, tiles, x: x % 1, y: y % 1, tileX: Math.floor(x), tileY: Math.floor(y) });
    };
    frame.onpointermove = frame.onpointerdown = (event) => {
      if (event.pointerType === "touch" && event.type === "pointermove") return;
      moveTo(...pointerOn(frame, event));
    };
    const here = () => {
      const spot = memory.spot?.tiles === tiles ? memory.spot : null;
      return spot ? [(spot.tileX + spot.x) / tiles, (spot.tileY + spot.y) / tiles] : [0.5, 0.5];
    };
    frame.onfocus = () => moveTo(...here());
    const move = (across, down) => {
      const { width, height } = cellsOf(row);
      const [x, y] = here();
      moveTo(x + across / width, y + down / height);
    };
    listenForKeys(frame, move, { Escape: () => show(null) });
  });
  close.onclick = () => show(null);
  show(memory.spot);
  return readout;
}
