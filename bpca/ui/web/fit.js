// Finds the largest `--bp-fit`, the height of a picture, at which the evidence is all on screen.

const LARGEST = 560;
const SMALLEST = 110;
const MARGIN = 2;

export default function ({ data }) {
  const main = document.querySelector('[data-testid="stMain"]');
  const block = main.querySelector('[data-testid="stMainBlockContainer"]');
  let size = LARGEST;

  // A lesson's step has hidden all that it does not need. Otherwise the first part is the evidence.
  function overflow() {
    const evidence = main.querySelector(".st-key-lesson") ? block : block.querySelector(data.parts);
    return evidence ? evidence.getBoundingClientRect().bottom + main.scrollTop + MARGIN - innerHeight : 0;
  }

  function fit() {
    // A note that changes under the pointer must not make the pictures jump back and forth.
    if (!block.querySelector(":is(.inspector, .bp-sheet):is(:hover, :focus-within)")) size = LARGEST;
    let least = Infinity; // Narrower captions are taller, so the smallest size may not be the best.
    for (let tried = size; tried >= SMALLEST && least > 0; tried = Math.floor(0.95 * tried)) {
      main.style.setProperty("--bp-fit", `${tried}px`);
      if (overflow() < least) [least, size] = [overflow(), tried];
    }
    main.style.setProperty("--bp-fit", `${size}px`);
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
