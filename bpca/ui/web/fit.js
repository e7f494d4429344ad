// Finds the largest `--bp-fit`, the height of a picture, at which the evidence is all on screen.

const LARGEST = 560;
const SMALLEST = 110;

export default function ({ data }) {
  const main = document.querySelector('[data-testid="stMain"]');
  const block = main.querySelector('[data-testid="stMainBlockContainer"]');
  let size = LARGEST;

  // A lesson's step has hidden all that it does not need. Otherwise the first part is the evidence.
  function overflows() {
    const evidence = main.querySelector(".st-key-lesson") ? block : block.querySelector(data.parts);
    return evidence && evidence.getBoundingClientRect().bottom + main.scrollTop > innerHeight;
  }

  function fit() {
    // A note that changes under the pointer must not make the pictures jump back and forth.
    if (!block.querySelector(":is(.inspector, .bp-sheet):is(:hover, :focus-within)")) size = LARGEST;
    for (;; size = Math.floor(0.95 * size)) {
      main.style.setProperty("--bp-fit", `${size}px`);
      if (size <= SMALLEST || !overflows()) return;
    }
  }

  let frame = 0;
  const soon = () => {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(fit);
  };
  const observer = new ResizeObserver(soon);
  for (const node of [main, block]) observer.observe(node);
  return () => {
    observer.disconnect();
    cancelAnimationFrame(frame);
  };
}
