// What sheets, boards and galleries share. Each of them follows this file in one module.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

// An element with its class and children. Strings become text, never markup.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter((child) => child));
  return element;
}

const add = (parent, ...description) => parent.appendChild(make(...description));

const SVG = "http://www.w3.org/2000/svg";

function draw(parent, tag, attributes, text = "") {
  const node = parent.appendChild(document.createElementNS(SVG, tag));
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return node;
}

// Put `content` in place of what the component drew before.
function replaceContent(parent, content) {
  const old = parent.querySelector(":scope > [data-content]");
  content.dataset.content = "";
  if (old) old.replaceWith(content);
  else parent.append(content);
}

// Show `node` on some cells of its parent, or on shares of it if no counts are given.
function place(node, [top, left, height = 0, width = 0], rows = 1, columns = 1) {
  const shares = { top: top / rows, left: left / columns, height: height / rows, width: width / columns };
  for (const [side, share] of Object.entries(shares)) node.style[side] = `${100 * share}%`;
  node.hidden = false;
  return node;
}

// Where the pointer is on `node`: across and down, from 0 to 1.
function pointerOn(node, event) {
  const box = node.getBoundingClientRect();
  return [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
}

// The arrows call `move(across, down)`, and each key in `others` its function.
function listenForKeys(node, move, others) {
  node.tabIndex = 0;
  node.onkeydown = (event) => {
    if (!(event.key in ARROWS)) return others[event.key]?.();
    event.preventDefault();
    move(...ARROWS[event.key]);
  };
}

function drawTitle({ title, colour }) {
  const node = Object.assign(make("div", "bp-title", title), { title });
  if (colour) node.style.setProperty("--colour", colour);
  return node;
}

function drawLegend({ stops, ends, label, names, colours }) {
  const legend = make("div", "bp-legend");
  if (stops) {
    const bar = make("span", "bp-bar");
    bar.style.background = `linear-gradient(to right, ${stops})`;
    legend.append(make("span", "bp-key", ends[0], bar, ends[1]), label);
  }
  names?.forEach((name, index) => {
    const swatch = make("span", "bp-swatch");
    swatch.style.background = colours[index];
    add(legend, "span", "bp-key", swatch, name);
  });
  return legend;
}
