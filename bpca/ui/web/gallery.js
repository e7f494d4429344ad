// Thumbnails to choose a picture from: one scrolling strip, or a grid.

export default function ({ data, parentElement, setTriggerValue }) {
  const gallery = make("div", data.grid ? "bp-gallery bp-gallery-grid" : "bp-gallery");
  gallery.setAttribute("role", "group");
  gallery.setAttribute("aria-label", "Pictures");
  for (const { value, label, url, caption } of data.items) {
    const button = make("button", "", Object.assign(make("img"), { src: url, alt: label }));
    if (caption) button.append(Object.assign(make("span"), { textContent: caption }));
    button.title = label;
    button.setAttribute("aria-pressed", value === data.chosen);
    button.onclick = () => setTriggerValue("chosen", value);
    gallery.append(button);
  }
  const old = parentElement.querySelector(".bp-gallery");
  const [scrolled, focused] = [old?.scrollLeft, old?.contains(document.activeElement)];
  replaceContent(parentElement, gallery);
  const chosen = gallery.querySelector("[aria-pressed=true]");
  gallery.scrollLeft = scrolled ?? (chosen ? chosen.offsetLeft - gallery.clientWidth / 2 : 0);
  if (focused) chosen?.focus({ preventScroll: true });
}
