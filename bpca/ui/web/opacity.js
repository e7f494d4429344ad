// A slider that fades every overlay on the page, with no trip to the server.

const URL_MS = 400; // WebKit limits how often a page may change its URL

function build(parent) {
  const input = Object.assign(make("input"), { type: "range", min: 0, max: 1, step: 0.05, ariaLabel: "Opacity" });
  const output = make("output");
  const node = add(parent, "label", "bp-opacity", make("span", "", "Opacity", output), input);
  return { node, input, output };
}

export default function ({ data, parentElement, setTriggerValue }) {
  const slider = (parentElement.slider ??= build(parentElement));
  const { node, input, output } = slider;
  const { style } = document.documentElement;
  const show = () => {
    style.setProperty("--bp-opacity", input.value);
    output.textContent = `${Math.round(100 * input.value)}%`;
  };
  const writeUrl = () => {
    if (!node.isConnected) return;
    const url = new URL(location.href);
    if (input.valueAsNumber === data.usual) url.searchParams.delete("opacity");
    else url.searchParams.set("opacity", input.value);
    history.replaceState(history.state, "", url);
  };
  if (data.value !== slider.known) input.value = slider.known = data.value;
  show();
  input.oninput = () => {
    show();
    slider.moved = true;
    clearTimeout(slider.timer);
    slider.timer = setTimeout(writeUrl, URL_MS);
  };
  const send = () => {
    if (slider.moved) setTriggerValue("value", (slider.known = input.valueAsNumber));
    slider.moved = false;
  };
  window.sendLater?.(node, send, () => slider.known === data.value);
  return () => style.removeProperty("--bp-opacity");
}
