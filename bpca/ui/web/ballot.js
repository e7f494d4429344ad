// The class's question with its votes, or a way back to it. `bpca/ui/ballot.py` makes the data.

const RERUN_MS = 2000;

function button(className, action, ...children) {
  return Object.assign(make("button", className, ...children), { onclick: action, disabled: !action });
}

function download({ downloadable }) {
  return downloadable && Object.assign(make("a", "", "Votes (CSV)"), { href: "/live/votes.csv", download: "" });
}

function drawChoice(view, presenter, text, index) {
  const open = !presenter && !view.revealed;
  const choice = button("bp-choice", open ? () => line.vote(view.poll, index) : null, make("span", "", text));
  choice.ariaPressed = index === view.mine;
  choice.classList.toggle("bp-sending", line.unsent?.poll === view.poll && line.unsent.choice === index);
  if (view.revealed) {
    const share = view.tally[index] / Math.max(1, view.tally.reduce((sum, count) => sum + count));
    choice.style.setProperty("--share", `${100 * share}%`);
    choice.classList.toggle("bp-right", text === view.answer);
    add(choice, "b", "", String(view.tally[index]));
  }
  return choice;
}

function status(view, presenter) {
  if (line.isLost) return line.unsent ? "No connection. Your vote will be sent when it is back." : "Reconnecting…";
  if (presenter) return view.revealed ? `${view.voted} voted` : `${view.voted} voted · ${view.connected} connected`;
  const mine = view.choices[view.mine];
  if (view.revealed) return mine === undefined ? "" : mine === view.answer ? "As you predicted" : `You said: ${mine}`;
  if (line.unsent) return "Sending…";
  return mine === undefined ? "Choose your prediction." : "Your vote is in. You can change it until the reveal.";
}

function drawQuestion(view, { presenter }) {
  const note = Object.assign(make("span", "", status(view, presenter)), { role: "status" });
  const choices = view.choices.map((text, index) => drawChoice(view, presenter, text, index));
  return make(
    "div",
    view.revealed ? "bp-ballot bp-revealed" : "bp-ballot",
    make("p", "bp-question", view.question),
    make("div", "bp-choices", ...choices, make("span", "bp-status", note, download(view))),
    view.revealed && make("p", "", view.answer && make("strong", "", `${view.answer}. `), view.reveal),
  );
}

function drawOffer(view, { presenter, following, listing }, send) {
  const parts = [];
  if (view.stop) {
    const label = presenter ? "Return to the lesson" : following ? "Return to the class" : "Join the class";
    parts.push(make("p", "", `The class is on “${view.title}”, step ${view.number}.`));
    parts.push(button("bp-join", () => send("join"), label), following && button("", () => send("leave"), "Leave"));
  } else if (listing) parts.push(make("p", "", "You are the presenter: the class follows the lesson that you start."));
  if (listing) parts.push(make("span", "bp-status", `${view.connected} connected`, download(view)));
  return make("div", parts.length ? "bp-ballot bp-offer" : "", ...parts);
}

function isIdle() {
  const { testConnectionState, testScriptState } = document.querySelector("[data-testid=stApp]").dataset;
  return testConnectionState === "CONNECTED" && testScriptState === "notRunning";
}

export default function ({ data, parentElement, setTriggerValue }) {
  const send = (name) => setTriggerValue(name, true);
  let [view, drawn, askedAt] = [data.view, "", 0];

  function redraw() {
    const buttons = () => [...parentElement.querySelectorAll("button, a")];
    const focused = buttons().indexOf(document.activeElement);
    replaceContent(parentElement, (data.voting ? drawQuestion : drawOffer)(view, data, send));
    buttons()[focused]?.focus({ preventScroll: true });
  }

  line.listener = () => {
    const latest = line.isOpen ? line.view : view;
    // The next question waits for its own page.
    if (!data.voting || latest.stop === data.view.stop) view = latest;
    const wanted = JSON.stringify([view, line.unsent, line.isLost]);
    if (wanted !== drawn) redraw();
    drawn = wanted;
    document.querySelector(`.bp-veil[data-stop="${view.stop}"]`)?.classList.toggle("bp-veiled", !view.revealed);
    const isBehind = data.watch.some((field) => latest[field] !== data.view[field]);
    if (isBehind && isIdle() && Date.now() - askedAt > RERUN_MS) {
      askedAt = Date.now();
      send("moved");
    }
  };
  line.listener();
}
