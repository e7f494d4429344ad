// Draws what `evidence.py` kept of a page, with the dashboard's own components. It computes nothing.

const DARK = matchMedia("(prefers-color-scheme: dark)");

const loading = new Map();

// The value that one of the site's scripts hands over.
function load(address) {
  if (!loading.has(address)) {
    loading.set(address, new Promise((resolve, reject) => {
      const script = Object.assign(add(document.head, "script"), { src: address });
      script.onload = () => resolve(script.value);
      script.onerror = () => {
        loading.delete(address);
        reject(new Error(`${address} is missing`));
      };
    }));
  }
  return loading.get(address);
}

const scriptsOf = (node) => (node?.script ? [node.script] : (node?.children ?? []).flatMap(scriptsOf));

// Python made this markup, and escaped every user's text in it.
const markup = (className, innerHTML) => Object.assign(make("div", className), { innerHTML });

function plot(holder, { traces, layout }) {
  const { color, fontFamily } = getComputedStyle(document.body);
  const line = "rgba(136, 136, 136, 0.25)";
  const axis = { automargin: true, gridcolor: line, zerolinecolor: line, title: { standoff: 10 } };
  const theme = {
    font: { color, family: fontFamily, size: 13 },
    paper_bgcolor: "rgba(0, 0, 0, 0)",
    plot_bgcolor: "rgba(0, 0, 0, 0)",
    xaxis: { ...axis, showgrid: false },
    yaxis: axis,
  };
  const figure = structuredClone({ data: traces, layout: { ...layout, template: { layout: theme } } });
  Plotly.newPlot(holder, { ...figure, config: { displayModeBar: false, responsive: true } });
}

// Each returns an element. What needs its size goes into `later`, to be done once it is on the page.
const DRAWERS = {
  stack: () => make("div", "site-stack"),
  row: () => make("div", "site-row"),
  column: ({ data }) => Object.assign(make("div", "site-stack site-column"), { style: `flex-grow: ${100 * data}` }),
  expander: ({ data }) => make("details", "", make("summary", "", data)),
  prose: ({ style, html }) => markup(`site-${style}`, html),
  html: ({ text }) => markup("", text),
  code: ({ text }) => make("pre", "", text),

  chart(node, later) {
    const holder = Object.assign(make("div", "site-chart"), { role: "img", ariaLabel: node.alt });
    holder.style.height = `${node.layout.height ?? 450}px`;
    later.push(() => plot(holder, node));
    return holder;
  },

  component({ script, css, data }, later, scripts) {
    const parentElement = make("div", "", css && make("style", "", css));
    later.push(() => scripts.get(script)({ parentElement, data: structuredClone(data), setTriggerValue() {} }));
    return parentElement;
  },
};

function drawNode(node, later, scripts) {
  const element = DRAWERS[node.kind](node, later, scripts);
  if (node.key) element.classList.add(`st-key-${node.key.replace(/[^\w-]/g, "-")}`);
  element.classList.toggle("site-waits", node.waits);
  element.append(...(node.children ?? []).map((child) => drawNode(child, later, scripts)));
  return element;
}

// Loads a view, and returns the function that puts it into an element.
async function loadEvidence(address) {
  const { page, styles, credits } = await load(address);
  const scripts = new Map(await Promise.all(scriptsOf(page).map(async (script) => [script, await load(script)])));
  return (holder) => {
    const later = [];
    for (const chart of document.querySelectorAll(".site-chart")) Plotly.purge(chart);
    holder.replaceChildren(markup("", styles), page ? drawNode(page, later, scripts) : "", markup("site-caption", credits));
    for (const finish of later) finish();
  };
}
