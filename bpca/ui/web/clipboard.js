// Streamlit's copy buttons call navigator.clipboard, which a page on plain HTTP does not have.

async function writeText(text) {
  const focused = document.activeElement;
  const field = Object.assign(document.createElement("textarea"), { value: text, readOnly: true });
  field.style.cssText = "position: fixed; top: 0; opacity: 0; font-size: 16px"; // iOS zooms in on smaller type
  (document.querySelector("[role=dialog]") ?? document.body).append(field); // a dialog keeps the focus
  field.focus({ preventScroll: true });
  field.setSelectionRange(0, text.length);
  const copied = document.execCommand("copy");
  field.remove();
  focused?.focus({ preventScroll: true });
  if (!copied) throw new Error("The browser refused to copy.");
}

if (!navigator.clipboard) Object.defineProperty(navigator, "clipboard", { value: { writeText } });
