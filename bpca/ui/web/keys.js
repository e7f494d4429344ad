// A lesson from the keyboard or a clicker: the keys press the buttons of `bpca/ui/step_banner.py`.
// One press or one double click is one move.

const ONWARDS = ["return", "next", "reveal", "guess-0"];
const BACKWARDS = ["unguess", "back"];
const SIDEWAYS = { ArrowRight: ONWARDS, ArrowLeft: BACKWARDS };
const UPRIGHT = { ArrowDown: ONWARDS, ArrowUp: BACKWARDS };
const PAGING = { PageDown: ONWARDS, PageUp: BACKWARDS };
const USES_ARROWS = "input, textarea, select, [role=slider], [role=radio], [role=tab], [role=option], [role=combobox]";

const buttonOf = (name) => document.querySelector(`[class*="st-key-lesson-${name}"] button`);
// Otherwise the keys that scroll still scroll.
const isPresented = () => buttonOf("exit") || buttonOf("end");

function press(event, names) {
  const isChord = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
  if (!names || isChord || !document.querySelector(".st-key-lesson") || document.querySelector("[role=dialog]")) return;
  event.preventDefault();
  event.stopPropagation();
  if (!event.repeat) names.map(buttonOf).find((button) => button)?.click();
}

// A clicker's keys come before any control's, and the arrows after.
addEventListener("keydown", (event) => isPresented() && press(event, PAGING[event.key]), true);
addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.target.closest(USES_ARROWS)) return;
  press(event, SIDEWAYS[event.key] ?? (isPresented() && UPRIGHT[event.key]));
});

// By its second click, another button may have come under the pointer.
let hasMoved = false;
addEventListener(
  "click",
  (event) => {
    if (event.detail > 1 && hasMoved) return event.stopPropagation();
    hasMoved = Boolean(event.target.closest(":is(.st-key-lesson, .st-key-lessons) .stButton"));
  },
  true,
);
