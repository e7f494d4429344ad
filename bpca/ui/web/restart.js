// In a class, a lost server is explained in the class's terms, in place of Streamlit's dialog.
// A server that has started again has a new code: reloading then shows its page that says so.

const CHECK_MS = 1000;
const QUIET_CHECKS = 3; // a short break needs no words
const LOST = "The class's server is out of reach. Check that you are on its network. This page will go on by itself.";

const note = Object.assign(document.createElement("div"), { className: "bp-lost", role: "alert", textContent: LOST });
let [failures, asking] = [0, false];

setInterval(async () => {
  const connection = document.querySelector("[data-testid=stApp]")?.dataset.testConnectionState;
  failures = !connection || connection === "CONNECTED" ? 0 : failures + 1;
  if (failures < QUIET_CHECKS) note.remove();
  else if (!note.isConnected) document.body.append(note);
  document.body.classList.toggle("bp-is-lost", note.isConnected);
  if (!failures || asking) return;
  asking = true;
  const answer = await fetch("/_stcore/health", { cache: "no-store" }).catch(() => null);
  if (answer?.status === 403) location.reload();
  else asking = false;
}, CHECK_MS);
