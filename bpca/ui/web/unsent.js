// Some choices take effect in the browser alone. The server hears of them once the user turns to
// something else, and a download waits until it has.

const DOWNLOAD = '[data-testid="stDownloadButton"] button';
const HANDS_OVER = '[class*="st-key-controls-downloads"], [data-testid="stDownloadButton"], [class*="-share"]';
const PATIENCE_MS = 10000;

const choices = new Map();

// `send(handingOver)` tells the server any news. `isKnown()` is whether it has answered with that.
window.sendLater = (node, send, isKnown) => choices.set(node, { send, isKnown });

function flush({ target }) {
  for (const [node, { send }] of choices) {
    if (!node.isConnected) choices.delete(node);
    else if (!node.contains(target)) send(Boolean(target.closest?.(HANDS_OVER)));
  }
}

// Streamlit forgets a download whose button a run is about to replace.
const isSettled = () =>
  document.querySelector("[data-test-script-state=notRunning]") && [...choices.values()].every(({ isKnown }) => isKnown());

function holdDownload(event) {
  const button = event.isTrusted && event.target.closest?.(DOWNLOAD);
  if (!button || isSettled()) return;
  event.stopPropagation();
  const until = Date.now() + PATIENCE_MS;
  const timer = setInterval(() => {
    if (!isSettled() && Date.now() < until) return;
    clearInterval(timer);
    button.click();
  }, 50);
}

for (const type of ["pointerdown", "focusin", "click"]) addEventListener(type, flush, true);
addEventListener("click", holdDownload, true);
