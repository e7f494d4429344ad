// Steps, pins and edits. Inspecting never calls the server. `bpca/ui/board.py` makes the data.

const PLAY_MS = 900;
const URL_MS = 400; // WebKit throws after 100 changes of the URL in 10 s, or in 30 s in older versions

class Inspector {
  views = []; // one for each panel: its data, its nodes and its `show`
  cell = null; // the cell under the pointer or the cursor: { view, index }
  pending = new Map(); // edits that the server has not confirmed, by cell index
  pinned = false;
  timer = null;
  editor = null;
  urlTimer = null;

  constructor(parent) {
    this.root = add(parent, "div", "inspector");
    const bar = add(this.root, "div", "bar");
    const button = (text, className, label, act) => {
      const node = Object.assign(add(bar, "button", className, text), { onclick: act });
      if (label) node.ariaLabel = label;
      return node;
    };
    button("←", "", "Previous window", () => this.advance(-1));
    this.playButton = button("Play", "play", "", () => this.play(!this.timer));
    button("→", "", "Next window", () => this.advance(1));
    this.pinButton = button("Pin", "pin", "", () => this.pin(!this.pinned));
    this.status = add(bar, "div", "status");
    this.status.role = "status";
    this.rows = add(this.root, "div");
    this.legends = add(this.root, "div", "legends");
    window.sendLater?.(this.root, (handingOver) => this.report(handingOver), () => this.linkedPin === this.knownPin);
  }

  update({ board: json, pin, source, limit }, send) {
    const board = JSON.parse(json);
    const panelsOf = (row) => [...row.leads, ...row.panels];
    const shapeOf = (panel) => [panel.kind, panel.columns, panel.texts?.length];
    const shape = JSON.stringify(board.rows.map((row) => panelsOf(row).map(shapeOf)));
    if (source !== this.source) this.pending.clear();
    if (json !== this.json) Object.assign(this, { json, refusal: null });
    if (shape !== this.shape) this.build(board);
    const linked = pin !== this.linkedPin && pin !== this.knownPin;
    if (linked || board.steps.length !== this.board.steps.length) {
      this.pinned = linked && pin > 0;
      this.step = this.pinned ? pin - 1 : board.start;
    }
    if (linked) this.knownPin = pin;
    Object.assign(this, { board, shape, source, limit, send, linkedPin: pin, path: location.pathname });
    board.rows.flatMap(panelsOf).forEach((panel, index, panels) => {
      const view = Object.assign(this.views[index], { panel });
      view.title.textContent = view.title.title = panel.title;
      view.caption.textContent = panel.caption;
      view.stage.ariaLabel = `${panel.title}. ${panel.caption}`;
      for (const node of [view.figure, view.note]) node.style.setProperty("--colour", panel.colour);
      view.show = PAINTERS[panel.kind](view.stage, panel, panels[index + 1]);
      if (panel.editable) this.showPending(view);
    });
    this.rows.querySelectorAll("h3").forEach((node, index) => {
      Object.assign(node, { textContent: board.rows[index].label, hidden: !board.rows[index].label });
    });
    this.rows.className = `rows ${board.layout}`;
    this.legends.replaceChildren(...board.legends.map(drawLegend));
    this.pin(this.pinned);
  }

  build(board) {
    this.closeEditor(false);
    this.rows.replaceChildren();
    Object.assign(this, { views: [], cell: null });
    const widest = Math.max(...board.rows.map((row) => row.leads.length + row.panels.length));
    for (const { leads, panels } of board.rows) {
      const section = add(this.rows, "section");
      section.style.cssText = `--count: ${widest}; --own: ${leads.length + panels.length}`;
      add(section, "h3");
      const row = add(section, "div", "row");
      const indent = () => { // a short row ends where the others do, so that operators line up
        for (let gap = leads.length + panels.length; gap < widest; gap++) add(row, "div", "note indent");
      };
      indent();
      const views = [leads, panels].flatMap((group) =>
        group.map((panel) => {
          const figure = add(row, "figure", group.length === 1 ? "alone" : "");
          figure.classList.toggle("result", group === panels);
          figure.style.setProperty("--span", group.length === 4 ? 6 : 12 / group.length);
          const [title, stage] = [add(figure, "div", "title"), add(figure, "div", `stage ${panel.kind}`)];
          return { panel, figure, title, stage, caption: add(figure, "figcaption") };
        }),
      );
      indent();
      for (const view of views) {
        view.note = add(row, "div", "note");
        this.listen(view);
      }
      this.views.push(...views);
    }
  }

  listen(view) {
    const { stage, panel } = view;
    if (panel.kind === "bars") stage.role = "img";
    if (panel.kind !== "cloud" && !panel.steps?.length) return;
    Object.assign(stage, { tabIndex: 0, role: "application" });
    stage.setAttribute("aria-roledescription", "grid of numbers; arrow keys move, Enter pins or edits");
    stage.onpointermove = (event) => {
      if (event.pointerType !== "touch" && !this.pinned && !this.timer) this.point(view, indexAt(view, event));
    };
    stage.onclick = (event) => event.target !== this.editor && this.choose(view, indexAt(view, event));
    stage.onkeydown = (event) => this.press(view, event);
  }

  isAt(view, index) {
    return this.cell?.view === view && this.cell.index === index;
  }

  point(view, index) {
    if (this.isAt(view, index)) return;
    const step = view.panel.kind === "cloud" ? index : view.panel.steps[index];
    this.cell = { view, index };
    if (step >= 0) this.step = step;
    this.show();
  }

  // A first tap pins. A second one edits the cell, or else lets go.
  choose(view, index) {
    const again = this.pinned && this.isAt(view, index);
    if (again && view.panel.editable) return this.openEditor();
    this.point(view, index);
    this.pin(!again);
  }

  press(view, event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const { key } = event;
    const { columns, texts, steps, editable } = view.panel;
    const startOfStep = steps ? Math.max(0, steps.indexOf(this.step)) : this.step;
    const index = this.cell?.view === view ? this.cell.index : startOfStep;
    if (key in ARROWS) {
      const [across, down] = ARROWS[key];
      const next = index + down * columns + across;
      if (!steps) this.advance(down + across);
      else if (next >= 0 && next < texts.length) this.point(view, next);
      this.play(false);
      this.pin(this.pinned);
    } else if (editable && /^(Enter|[\d-])$/.test(key)) {
      this.point(view, index);
      this.pin(true);
      this.openEditor();
      if (key !== "Enter") return; // the key goes on into the editor
    } else if (key === "Enter") this.choose(view, index);
    else if (key === " ") this.play(!this.timer);
    else if (key === "Escape") this.pin(false);
    else return;
    event.preventDefault();
  }

  advance(by) {
    this.refusal = null;
    const count = this.board.steps.length;
    this.step = (this.step + by + count) % count;
    this.cell = null;
    this.pin(this.pinned);
  }

  play(on) {
    if (on) this.pin(false);
    clearInterval(this.timer);
    const tick = () => (this.root.isConnected ? this.advance(1) : this.play(false));
    this.timer = on ? setInterval(tick, PLAY_MS) : null;
    this.playButton.textContent = on ? "Pause" : "Play";
    this.status.ariaLive = on ? "off" : "polite";
    if (on) this.advance(1);
  }

  pin(on) {
    this.pinned = on;
    if (on) this.play(false);
    this.pinButton.ariaPressed = on;
    this.show();
    if (!this.urlTimer) this.writeUrl();
  }

  // Put the pin in the URL, and after a pause whatever it has become by then.
  writeUrl() {
    this.urlTimer = null;
    if (!this.root.isConnected || location.pathname !== this.path) return;
    const on = this.pinned;
    const url = new URL(location.href);
    if (url.searchParams.get("at") === (on ? `${this.step + 1}` : null)) return;
    if (on) url.searchParams.set("at", this.step + 1);
    else url.searchParams.delete("at");
    history.replaceState(history.state, "", url);
    this.urlTimer = setTimeout(() => this.writeUrl(), URL_MS);
  }

  // Tell the server of a pin. A figure or a link takes whichever window is on the screen.
  report(handingOver) {
    const pin = this.pinned || (handingOver && this.step !== this.board.start) ? this.step + 1 : 0;
    if (pin !== this.knownPin) this.send("pin", (this.knownPin = pin));
  }

  show() {
    for (const view of this.views) {
      view.show(this.step);
      paintNote(view.note, view.panel, this.step);
    }
    this.rows.querySelector(".chosen")?.classList.remove("chosen");
    let text = this.board.steps[this.step];
    if (!this.cell && this.views.some((view) => view.panel.editable)) {
      text += " · Click or tap an input twice to change it.";
    } else if (this.cell?.view.panel.kind === "grid") {
      const { view, index } = this.cell;
      const { title, columns, steps } = view.panel;
      const node = cellOf(view, index);
      node.classList.add("chosen");
      const value = `${title}, row ${Math.floor(index / columns) + 1}, column ${(index % columns) + 1}: ${node.textContent}`;
      text = steps[index] < 0 ? `${value}. No window covers it.` : `${text} · ${value}`;
    }
    this.status.textContent = this.refusal ?? text;
    this.status.classList.toggle("refused", Boolean(this.refusal));
  }

  openEditor() {
    this.refusal = null;
    const { view, index } = this.cell;
    const { columns, texts } = view.panel;
    const editor = (this.editor = add(view.stage, "input", "editor"));
    const value = cellOf(view, index).textContent.replace("−", "-");
    Object.assign(editor, { type: "number", min: -this.limit, max: this.limit, required: true, value });
    editor.ariaLabel = "The cell's new value";
    place(editor, [Math.floor(index / columns), index % columns, 1, 1], rowsOf(view.panel), columns);
    this.edited = { view, index };
    editor.onblur = () => this.closeEditor(true);
    editor.onkeydown = (event) => {
      event.stopPropagation();
      if (!["Enter", "Tab", "Escape"].includes(event.key)) return;
      event.preventDefault();
      this.closeEditor(event.key !== "Escape");
      view.stage.focus();
      const next = index + (event.shiftKey ? -1 : 1);
      if (this.refusal || event.key !== "Tab" || next < 0 || next >= texts.length) return;
      this.point(view, next);
      this.openEditor();
    };
    editor.focus();
    editor.select();
  }

  closeEditor(keep) {
    const { editor, edited } = this;
    if (!editor) return;
    this.editor = editor.onblur = null;
    editor.remove();
    if (!keep) return;
    if (!editor.checkValidity()) {
      this.refusal = `A cell takes a whole number from −${this.limit} to ${this.limit}, so it is as it was.`;
      return this.show();
    }
    const text = `${editor.valueAsNumber}`.replace("-", "−");
    if (text === cellOf(edited.view, edited.index).textContent) return;
    this.pending.set(edited.index, { text, value: editor.valueAsNumber });
    // All unconfirmed edits go each time, since Streamlit may merge quick messages.
    this.send("edits", [...this.pending].map(([index, { value }]) => [index, value]));
    Object.assign(cellOf(edited.view, edited.index), { textContent: text }).classList.add("pending");
  }

  showPending(view) {
    for (const [index, { text }] of this.pending) {
      if (view.panel.texts[index] === text) this.pending.delete(index);
      else Object.assign(cellOf(view, index), { textContent: text }).classList.add("pending");
    }
  }
}

const cellOf = (view, index) => view.stage.querySelector(".cells").children[index];

// The cell under the pointer, or the cloud's nearest point.
function indexAt({ stage, panel }, event) {
  const [x, y] = pointerOn(stage, event);
  if (panel.kind === "cloud") {
    const distances = panel.points.map(([u, v]) => Math.hypot(0.5 + 0.4 * u - x, 0.5 - 0.4 * v - y));
    return distances.indexOf(Math.min(...distances));
  }
  const slot = (share, count) => clamp(Math.floor(share * count), 0, count - 1);
  return slot(y, rowsOf(panel)) * panel.columns + slot(x, panel.columns);
}

export default function ({ parentElement, data, setTriggerValue }) {
  parentElement.inspector ??= new Inspector(parentElement);
  parentElement.inspector.update(data, setTriggerValue);
}
