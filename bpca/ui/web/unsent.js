// Some choices take effect in the browser alone. The server hears of them once the user turns to
// something else, and a download waits until it has.

const DOWNLOAD = '[data-testid="stDownloadButton"] button';
const HANDS_OVER = '[class*="st-key-controls-downloads"], [data-testid="stDownloadButton"], [class*="-share"]';

const senders = new Map();
let awaited = false;
let held = null;

// `send(handingOver)` returns whether it had news for the server.
window.sendLater = (node, send) => senders.set(node, send);

function release() {
  awaited = false;
  held?.click();
  held = null;
}

function awaitRun() {
  const app = document.querySelector('[data-testid="stApp"]');
  const observer = new MutationObserver(() => {
    if (app.dataset.testScriptState !== "notRunning") return;
    observer.disconnect();
    release();
  });
  awaited = true;
  observer.observe(app, { attributeFilter: ["data-test-script-state"] });
}

function flush({ target }) {
  for (const [node, send] of senders) {
    if (!node.isConnected) senders.delete(node);
    else if (!node.contains(target) && send(Boolean(target.closest?.(HANDS_OVER)))) awaitRun();
  }
}

for (const type of ["pointerdown", "focusin"]) addEventListener(type, flush, true);
addEventListener("click", (event) => {
  flush(event);
  const button = awaited && event.target.closest?.(DOWNLOAD);
  if (!button) return;
  event.stopPropagation();
  held = button;
}, true);
