// The class's question with its votes, or a way back to it. `bpca/ui/ballot.py` makes the data.

const RERUN_MS = 2000;

function button(className, action, ...children) {
  return Object.assign(make("button", className, ...children), { onclick: action, disabled: !action });
}

function drawStatus({ downloadable }) {
  const link = Object.assign(make("a", "", "Votes (CSV)"), { href: "/live/votes.csv", download: "" });
  return make("span", "bp-status", Object.assign(make("span"), { role: "status" }), downloadable && link);
}

function drawChoice(view, presenter, text, index) {
  const open = !presenter && !view.revealed;
  const choice = button("bp-choice", open ? () => line.vote(view.poll, index) : null, make("span", "", text));
  if (view.revealed) {
    const share = view.tally[index] / Math.max(1, view.tally.reduce((sum, count) => sum + count));
    choice.style.setProperty("--share", `${100 * share}%`);
    choice.classList.toggle("bp-right", text === view.answer);
    add(choice, "b", "", String(view.tally[index]));
  }
  return choice;
}

function drawQuestion(view, { presenter }) {
  const choices = view.choices.map((text, index) => drawChoice(view, presenter, text, index));
  return make(
    "div",
    view.revealed ? "bp-ballot bp-revealed" : "bp-ballot",
    make("p", "bp-question", view.question),
    make("div", "bp-choices", ...choices, drawStatus(view)),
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
  if (listing) parts.push(drawStatus(view));
  return make("div", parts.length ? "bp-ballot bp-offer" : "", ...parts);
}

function status(view, { presenter, voting }) {
  if (line.isLost) return line.unsent ? "No connection. Your vote will be sent when it is back." : "Reconnecting…";
  if (!voting) return `${view.connected} connected`;
  if (presenter) return view.revealed ? `${view.voted} voted` : `${view.voted} voted · ${view.connected} connected`;
  const mine = view.choices[view.mine];
  if (view.revealed) return mine === undefined ? "" : mine === view.answer ? "As you predicted" : `You said: ${mine}`;
  if (line.unsent) return "Sending…";
  return mine === undefined ? "Choose your prediction." : "Your vote is in. You can change it until the reveal.";
}

// Buttons are replaced only when they must be: one that goes from under a finger loses its tap.
function show(parent, view, data) {
  const shape = String([view.poll, view.revealed, view.downloadable, data.voting, data.following, data.listing]);
  if (shape !== parent.shape) replaceContent(parent, (data.voting ? drawQuestion : drawOffer)(view, data, (name) => parent.send(name)));
  parent.shape = shape;
  parent.querySelectorAll(".bp-choice").forEach((choice, index) => {
    choice.ariaPressed = index === view.mine;
    choice.classList.toggle("bp-sending", line.unsent?.poll === view.poll && line.unsent.choice === index);
  });
  const note = parent.querySelector("[role=status]");
  if (note && note.textContent !== status(view, data)) note.textContent = status(view, data);
  document.querySelector(`.bp-veil[data-stop="${view.stop}"]`)?.classList.toggle("bp-veiled", !view.revealed);
}

function isIdle() {
  const { testConnectionState, testScriptState } = document.querySelector("[data-testid=stApp]").dataset;
  return testConnectionState === "CONNECTED" && testScriptState === "notRunning";
}

export default function ({ data, parentElement, setTriggerValue }) {
  let [view, askedAt] = [data.view, 0];
  parentElement.send = (name) => setTriggerValue(name, true);
  line.listener = () => {
    const latest = line.isOpen ? line.view : view;
    if (!data.voting || latest.stop === data.view.stop) view = latest; // the next question waits for its page
    show(parentElement, view, data);
    const isBehind = data.watch.some((field) => latest[field] !== data.view[field]);
    if (isBehind && isIdle() && Date.now() - askedAt > RERUN_MS) {
      askedAt = Date.now();
      parentElement.send("moved");
    }
  };
  line.listener();
}
