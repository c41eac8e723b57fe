// Keeps news from the server from moving or replacing what a person is about to click.

const CONTROLS = "a, button, summary, input, select, textarea, label";
/** A pointer that has rested this long is aiming at nothing, so the page goes on. */
const REST_MS = 2000;

/** The control that the pointer has just come to. @type {Element | null} */
let aimed = null;
let timer = 0;
const changes = new EventTarget();

/** @param {Element | null} control */
function aim(control) {
  clearTimeout(timer);
  if (control) timer = setTimeout(aim, REST_MS, null);
  aimed = control;
  changes.dispatchEvent(new Event("change"));
}

for (const type of ["pointermove", "pointerdown"]) {
  addEventListener(type, ({ target }) => aim(target instanceof Element ? target.closest(CONTROLS) : null), { capture: true, passive: true });
}
for (const type of ["click", "keydown", "wheel", "pointercancel"]) {
  const release = () => {
    clearTimeout(timer);
    timer = setTimeout(aim, 0, null); // after the event has had its effect
  };
  addEventListener(type, release, { capture: true, passive: true });
}

/**
 * Resolves once the pointer is aiming at no control in a part of the page. Await
 * it just before drawing there what the user did not ask for.
 * @param {string} part a selector
 */
export async function steady(part) {
  while (aimed?.closest(part)) await new Promise((resolve) => changes.addEventListener("change", resolve, { once: true }));
}
