// Rows of labelled pictures. `bpca/ui/sheet.py` makes the data.

function drawImage(source, alt, className) {
  const image = make("img", `${className} ${source.photo ? "" : "bp-crisp"}`);
  return Object.assign(image, { src: source.url, alt, draggable: false, decoding: "sync" });
}

function drawDiagram({ size: [width, height], polygons, labels, alt, caption }) {
  const diagram = make("div", "bp-diagram");
  const svg = draw(diagram, "svg", { viewBox: `0 0 ${width} ${height}`, width, role: "img", "aria-label": alt });
  for (const [corners, fill] of polygons) draw(svg, "polygon", { points: corners.join(" "), fill });
  for (const [x, text] of labels) draw(svg, "text", { x, y: height }, text);
  add(diagram, "span", "bp-note", caption);
  return diagram;
}

// A click or a tap chooses a place; so do the arrow keys followed by Enter.
function listenForPoint(frame, pin, start, choose) {
  let [x, y] = start ?? [0.5, 0.5];
  frame.onclick = (event) => {
    [x, y] = pointerOn(frame, event);
    choose({ x, y });
  };
  const move = (across, down) => {
    [x, y] = [clamp(x + across / 32, 0, 1), clamp(y + down / 32, 0, 1)];
    place(pin, [y, x]);
  };
  listenForKeys(frame, move, { Enter: () => choose({ x, y }) });
}

export default function ({ data, parentElement, setTriggerValue }) {
  const inspected = [];

  function drawPanel(panel, row, className) {
    const frame = make("div", "bp-frame", drawImage(data.images[panel.image], panel.alt, ""));
    if (panel.overlay !== null) frame.append(drawImage(data.images[panel.overlay], "", "bp-overlay"));
    if (panel.cells) {
      inspected.push({ frame, panel, row });
      if (panel.cells.tiles > 1) add(frame, "div", "bp-tiles");
      frame.style.setProperty("--tiles", panel.cells.tiles);
    }
    if (data.clickable || data.marker) {
      const pin = Object.assign(add(frame, "div", "bp-pin"), { hidden: true });
      if (data.marker) place(pin, [data.marker[1], data.marker[0]]);
      if (data.clickable) listenForPoint(frame, pin, data.marker, (point) => setTriggerValue("point", point));
    }
    const title = drawTitle(panel);
    const figure = make("figure", className, title, frame, make("figcaption", "", panel.caption));
    const enlarge = () => figure.classList.toggle("bp-large"); // only a narrow screen heeds it
    title.onclick = enlarge;
    if (!panel.cells && !data.clickable) frame.onclick = enlarge;
    figure.classList.toggle("bp-given", panel.given);
    return figure;
  }

  const widest = Math.max(...data.rows.map((row) => row.panels.length));
  const anyLead = data.indented || data.rows.some((row) => row.lead);
  const rows = data.rows.map((row) => make(
    "section", `bp-row ${row.lead ? "bp-led" : anyLead ? "bp-indented" : ""}`,
    make("header", "",
      make("div", "", row.label && make("strong", "", row.label), make("span", "bp-note", row.note)),
      ...row.legends.map(drawLegend)),
    row.diagram && drawDiagram(row.diagram),
    row.lead && drawPanel(row.lead, row, "bp-lead"),
    make("div", "bp-panels", ...row.panels.map((panel) => drawPanel(panel, row, ""))),
  ));
  rows.forEach((node, index) => node.style.setProperty("--own", Math.min(data.rows[index].panels.length, 6)));
  const tapping = inspected.length ? "Tap a map to read its values, or its name to enlarge it."
    : data.clickable ? "Tap a picture’s name to enlarge it." : "Tap a picture to enlarge it.";
  const sheet = make("div", "bp-sheet", make("div", "bp-rows", make("div", "bp-note bp-hint", tapping), ...rows));
  sheet.setAttribute("role", "group");
  sheet.setAttribute("aria-label", data.title);
  sheet.style.setProperty("--opacity", data.opacity);
  sheet.style.setProperty("--aspect", data.aspect);
  sheet.style.setProperty("--wide", widest > 6 ? 4 : Math.max(widest, 2));
  sheet.style.setProperty("--narrow", widest === 4 ? 2 : Math.min(Math.max(widest, 2), 3));
  if (inspected.length && data.picture !== null) {
    const picture = drawImage(data.images[data.picture], "The picture, with the cell’s window", "");
    sheet.append(linkInspection(inspected, picture, (parentElement.inspection ??= {})));
  }
  replaceContent(parentElement, sheet);
}
