// A picked file arrives, or its control says to pick it again. Android drops the connection while
// its file picker is open, and Streamlit ignores a file that is picked before it is back.
// scripts.py defines MOST_BYTES.

const KEY = /st-key-upload-(\S+)-(\d+)(?:\s|$)/; // uploads.py: the name, and how many have arrived
const TRIES = 3;
const CHECK_MS = 300;
const PICKING = "bpca-picking"; // in sessionStorage while the picker is open
const WAITING = "Waiting for the connection. The file will be sent as soon as it is back.";
const AGAIN = "The file did not arrive. Please pick it again.";

const picks = new Map(); // by the control's name: { file, sentAt: the count when it was sent, tries }

const app = () => document.querySelector("[data-testid=stApp]")?.dataset ?? {};
const isConnected = () => app().testConnectionState === "CONNECTED";
const controlOf = (name) => document.querySelector(`[class*="st-key-upload-${name}-"]`);
const keyOf = (node) => node.closest?.('[class*="st-key-upload-"]')?.className.match(KEY);
const inputOf = (control) => control?.querySelector("input[type=file]");

// Remove Streamlit's marks of failed files, which stand in the button's place. Returns whether there were any.
function clearFailures(control) {
  const buttons = control.querySelectorAll("[aria-invalid=true] [data-testid=stFileChipDeleteBtn] button");
  buttons.forEach((button) => button.click());
  return buttons.length > 0;
}

function say(control, text) {
  let note = control.querySelector(".bp-upload-note");
  if (!text) return note?.remove();
  note ??= control.appendChild(Object.assign(document.createElement("div"), { className: "bp-upload-note", role: "alert" }));
  if (note.textContent !== text) note.textContent = text;
}

function markSent(pick, control) {
  pick.sentAt = Number(keyOf(control)[2]);
  pick.tries += 1;
  say(control, "");
}

function send(pick, control) {
  const [input, transfer] = [inputOf(control), new DataTransfer()];
  transfer.items.add(pick.file);
  input.files = transfer.files;
  markSent(pick, control);
  input.dispatchEvent(new CustomEvent("change", { bubbles: true, detail: "again" }));
}

// Take one pick a step further. Returns whether it is settled.
function advance(pick, control) {
  const count = Number(keyOf(control)[2]);
  if (pick.sentAt !== null && count > pick.sentAt) return true;
  // It is lost with the connection, with a session that has expired, or on its own way.
  if (!isConnected() || clearFailures(control) || count < pick.sentAt) pick.sentAt = null;
  if (pick.sentAt !== null) return false;
  if (pick.tries === TRIES) {
    say(control, AGAIN);
    return true;
  }
  if (!isConnected()) say(control, WAITING);
  else if (app().testScriptState === "notRunning") send(pick, control);
  return false;
}

function watch(name, pick) {
  picks.set(name, pick);
  const path = location.pathname;
  const timer = setInterval(() => {
    const control = controlOf(name);
    const abandoned = picks.get(name) !== pick || location.pathname !== path;
    if (abandoned || (inputOf(control) && advance(pick, control))) clearInterval(timer);
  }, CHECK_MS);
}

function picked(event) {
  const [key, file] = [keyOf(event.target), event.target.files?.[0]];
  if (!key || !file || event.detail === "again") return;
  const [pick, control] = [{ file, sentAt: null, tries: 0 }, controlOf(key[1])];
  if (file.size > MOST_BYTES) {
    picks.delete(key[1]);
    say(control, `${file.name} is larger than ${MOST_BYTES / 2 ** 20} MB. Pick a smaller file.`);
  } else watch(key[1], pick);
  if (picks.has(key[1]) && isConnected()) return markSent(pick, control);
  event.stopPropagation();
  event.target.value = "";
}

// A phone that is short of memory discards the whole page behind the picker, and the file with it.
function notePicker({ type, target }) {
  if (target.type !== "file" || !keyOf(target)) return;
  if (type === "click") sessionStorage.setItem(PICKING, keyOf(target)[1]);
  else sessionStorage.removeItem(PICKING);
}

for (const type of ["click", "change", "cancel"]) addEventListener(type, notePicker, true);
addEventListener("change", picked, true);
if (sessionStorage.getItem(PICKING)) watch(sessionStorage.getItem(PICKING), { sentAt: null, tries: TRIES });
sessionStorage.removeItem(PICKING);
