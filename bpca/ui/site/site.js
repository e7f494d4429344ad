// The list of lessons, and a step: its question, the student's prediction, and the reveal.

const LESSONS = JSON.parse(document.getElementById("lessons").textContent);
const TITLE = document.title;
const NO_GUESS = -1;

const main = document.querySelector("main");
const guesses = new Map(); // By step. They are never in the address, so a shared one asks afresh.

const addressOf = (query) => (query ? `?${new URLSearchParams(query)}` : location.pathname);
const placeOf = (lesson, number) => ({ lesson: lesson.name, step: number });

function link(className, query, ...content) {
  const node = Object.assign(make("a", className, ...content), { href: addressOf(query) });
  node.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    history.pushState(null, "", node.href);
    route();
    scrollTo(0, 0);
    main.querySelector("h1").focus();
  };
  return node;
}

const button = (className, text, onclick) => Object.assign(make("button", className, text), { onclick });
const heading = (text) => Object.assign(make("h1", "", text), { tabIndex: -1 });

function showLessons(notice) {
  const cards = LESSONS.map((lesson) => link(
    "site-card", placeOf(lesson, 1),
    make("strong", "", lesson.title),
    make("span", "", lesson.summary),
    make("b", "", `Start · ${lesson.steps.length} step${lesson.steps.length > 1 ? "s" : ""}`),
  ));
  document.title = TITLE;
  main.replaceChildren(
    heading(TITLE),
    make("p", "", "Each step asks you to predict, and then shows the result. Point at it, or tap it, to read its numbers."),
    notice ? make("p", "site-alert", notice) : "",
    make("div", "site-cards", ...cards),
    make("p", "site-caption", "Made with BPCA Explorer, which computed every result. Your answers stay in this tab."),
  );
}

function drawVerdict(step, guess) {
  const chosen = step.choices[guess];
  const colour = chosen === step.answer ? "right" : step.answer ? "wrong" : "open";
  const badge = chosen && make("span", `site-badge site-${colour}`, colour === "right" ? "✓ As you predicted" : `You said: ${chosen}`);
  return make("p", "site-reveal", badge, " ", step.answer && make("strong", "", `${step.answer}. `), step.reveal);
}

function drawControl(control, current, choose) {
  const group = Object.assign(make("div", "site-control", make("span", "", control.label)), { role: "group", ariaLabel: control.label });
  for (const [value, label] of control.options) {
    group.appendChild(button("", label, () => choose(control, value))).ariaPressed = value === current;
  }
  return group;
}

const isOffered = (control) => control.options.length > 1;

function drawLimits({ controls, views }) {
  const names = [...controls.filter((control) => !isOffered(control)).map(({ label }) => `“${label}”`), "the numbers or any other setting"];
  const alone = controls.filter(isOffered).length > 1 && views.every(({ changed }) => Object.keys(changed).length < 2);
  return make("p", "site-caption site-waits", alone && "Here one setting changes at a time. ", `Changing ${names.join(", ")} needs the dashboard.`);
}

// The step's result at these values of its controls, if that was computed.
const viewAt = (step, values) => step.views.find(({ changed }) =>
  step.controls.every(({ name, own }) => (changed[name] ?? own) === (values[name] ?? own)));

function showStep(lesson, number) {
  const step = lesson.steps[number - 1];
  const place = placeOf(lesson, number);
  const isLast = number === lesson.steps.length;
  const onwards = link("site-button", isLast ? null : placeOf(lesson, number + 1), isLast ? "Finish" : "Next");
  const [talk, controls, evidence] = ["", "site-controls", "site-stack site-evidence"].map((name) => make("div", name));
  const offered = step.controls.filter(isOffered);
  let shown = null;

  async function showView(address) {
    shown = address;
    try {
      const put = await loadEvidence(address);
      if (shown === address && evidence.isConnected) put(evidence);
    } catch (error) {
      evidence.replaceChildren(make("p", "site-alert", `This result could not be opened: ${error.message}. Reload the page.`));
    }
  }

  const addressed = () => viewAt(step, Object.fromEntries(new URLSearchParams(location.search))) ?? step.views[0];

  function choose(control, value) {
    const alone = { [control.name]: value };
    const view = viewAt(step, { ...addressed().changed, ...alone }) ?? viewAt(step, alone);
    history.replaceState(null, "", addressOf({ ...place, ...view.changed }));
    offer();
    controls.children[offered.indexOf(control)].querySelector("[aria-pressed=true]").focus();
  }

  function offer() {
    const view = addressed();
    controls.replaceChildren(...offered.map((control) => drawControl(control, view.changed[control.name] ?? control.own, choose)));
    if (view && view.file !== shown) showView(view.file);
  }

  function reveal() {
    talk.replaceChildren(drawVerdict(step, guesses.get(step)));
    onwards.classList.add("site-primary");
    offer();
  }

  function ask() {
    const vote = (className, text, guess) => button(className, text, () => {
      guesses.set(step, guess);
      reveal();
      onwards.focus({ preventScroll: true });
    });
    const choices = step.choices.map((choice, index) => vote("", choice, index));
    talk.replaceChildren(make("div", "site-choices bp-veiled", ...choices, vote("site-quiet", "Just show me", NO_GUESS)));
    if (!step.absence) showView(step.views[0].file);
  }

  const bar = make("nav", "",
    link("site-button site-quiet", null, "Lessons"),
    make("span", "site-place", make("span", "", lesson.title), ` · ${number} of ${lesson.steps.length}`),
    number > 1 && link("site-button site-quiet", placeOf(lesson, number - 1), "Back"),
    onwards);
  talk.ariaLive = "polite";
  evidence.append(step.absence ? make("p", "site-alert", step.absence) : make("p", "site-caption", "Loading…"));
  document.title = `${lesson.title} · ${number}`;
  main.replaceChildren(make("header", "site-step", bar, heading(step.question), talk), controls, evidence, step.absence ? "" : drawLimits(step));
  if (guesses.has(step)) reveal();
  else ask();
}

function route() {
  const query = new URLSearchParams(location.search);
  const lesson = LESSONS.find(({ name }) => name === query.get("lesson"));
  const number = Number(query.get("step") ?? 1);
  if (lesson?.steps[number - 1]) showStep(lesson, number);
  else showLessons(query.has("lesson") && "That address names a step that is not in this copy.");
}

addEventListener("popstate", route);
DARK.onchange = route; // A chart's colours are set when it is drawn.
route();
