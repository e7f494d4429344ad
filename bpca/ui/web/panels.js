// How each kind of a board's panel is built and painted. Every number and every text comes from Python.

const rowsOf = (grid) => grid.texts.length / grid.columns;

function paintCell(cell, text, fill) {
  const colours = fill.split(" ");
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(colours[0].slice(at, at + 2), 16));
  const stripes = colours.map((c, i) => `${c} 0 ${(100 * (i + 1)) / colours.length}%`);
  cell.textContent = text;
  cell.style.background = colours.length > 1 ? `linear-gradient(90deg, ${stripes})` : fill;
  cell.style.color = 0.3 * red + 0.59 * green + 0.11 * blue > 120 ? "#000" : "#fff";
}

function paintMarks(layer, grid, step) {
  layer.replaceChildren();
  const frame = (box, className) => place(add(layer, "div", className), box, rowsOf(grid), grid.columns);
  for (const [box, colour] of grid.reaches[step] ?? []) {
    frame(box, "box reach").style.setProperty("--reach", colour);
  }
  for (const box of grid.marks[step] ?? []) frame(box, "box");
}

// Each painter fills a stage, and returns the function that shows a step on it.
const PAINTERS = {
  message: () => () => {},

  grid(stage, grid) {
    const cells = stage.querySelector(".cells") ?? add(stage, "div", "cells");
    const marks = stage.querySelector(".marks") ?? add(stage, "div", "marks");
    const texts = [...grid.texts, ...grid.frames.flatMap((frame) => Object.values(frame).map(([text]) => text))];
    const letters = texts.reduce((most, text) => Math.max(most, text.length - 0.5 * text.includes(".")), 2.2);
    cells.style.cssText = `--rows: ${rowsOf(grid)}; --columns: ${grid.columns}; --letters: ${letters}`;
    grid.texts.forEach((text, index) => {
      const cell = cells.children[index] ?? add(cells, "div");
      const starts = (position) => grid.tile > 0 && position > 0 && position % grid.tile === 0;
      cell.className = "cell";
      cell.classList.toggle("tile-left", starts(index % grid.columns));
      cell.classList.toggle("tile-top", starts(Math.floor(index / grid.columns)));
      cell.classList.toggle("unused", Boolean(grid.editable || grid.locked) && grid.steps[index] < 0);
      paintCell(cell, text, grid.fills[index]);
    });
    return (step) => {
      paintMarks(marks, grid, step);
      if (!grid.frames.length) return;
      grid.texts.forEach((text, index) => {
        paintCell(cells.children[index], ...(grid.frames[step][index] ?? [text, grid.fills[index]]));
      });
    };
  },

  photo(stage, photo, grid) {
    stage.replaceChildren();
    const frame = add(stage, "div");
    const [width, height] = photo.image.size;
    frame.style.width = `${100 * Math.min(1, width / height)}%`;
    frame.style.aspectRatio = `${width} / ${height}`;
    Object.assign(add(frame, "img"), { src: photo.image.url, alt: "The picture, with the crop framed" });
    const crop = place(add(frame, "div", "crop"), photo.crop);
    return (step) => paintMarks(crop, grid, step);
  },

  cloud(stage, cloud) {
    stage.replaceChildren();
    const svg = draw(stage, "svg", { viewBox: "-50 -50 100 100" });
    const at = ([x, y]) => ({ cx: 40 * x, cy: -40 * y });
    const { cx, cy } = at(cloud.direction);
    draw(svg, "path", { class: "guide", d: "M-42 0H42M0-42V42" });
    draw(svg, "line", { class: "axis", x1: -cx, y1: -cy, x2: cx, y2: cy });
    draw(svg, "text", { y: 48 }, cloud.axes[0]);
    draw(svg, "text", { y: -44, transform: "rotate(-90)" }, cloud.axes[1]);
    for (const point of cloud.points) draw(svg, "circle", { class: "point", r: 1.7, ...at(point) });
    const current = draw(svg, "circle", { class: "current", r: 2.8 });
    return (step) => {
      for (const [name, value] of Object.entries(at(cloud.points[step]))) current.setAttribute(name, value);
    };
  },

  bars(stage, bars) {
    stage.replaceChildren();
    const svg = draw(stage, "svg", { viewBox: "0 0 100 100" });
    const width = 92 / bars.shares.length;
    bars.shares.forEach((share, index) => {
      const [x, y] = [4 + width * (index + 0.5), 90 - 78 * share];
      const strong = index < bars.strong ? "strong" : "";
      draw(svg, "rect", { class: strong, x: x - 0.4 * width, y, width: 0.8 * width, height: 90.4 - y });
      if (width > 10 || index === 0) draw(svg, "text", { x, y: y - 2 }, `${Math.round(100 * share)}%`);
      if (width > 10 || index % 3 === 0) draw(svg, "text", { x, y: 97 }, index + 1);
    });
    return () => {};
  },
};

function paintNote(node, panel, step) {
  node.replaceChildren();
  const note = panel.notes[step];
  if (!note) return;
  const lines = add(node, "div", "lines");
  add(lines, "b", "name", panel.title);
  for (const line of note.lines) add(lines, "p", "", line.replace("= ", "=\u00a0"));
  const tables = add(node, "div", "tables");
  for (const table of note.tables) {
    if (table.before) add(tables, "span", "", table.before);
    const holder = add(tables, "div");
    add(holder, "small", "", table.label);
    const cells = add(holder, "div", "table");
    cells.style.setProperty("--columns", table.columns);
    table.texts.forEach((text, i) => add(cells, "span", table.strong.includes(i) ? "strong" : "", text));
  }
}
