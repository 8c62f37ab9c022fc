// The user's place. The address after # says what is shown, and the history's entry holds the rest:
// the scroll, the focus and the open folds. So a link, Back and a reload all return to it.

/** Browsers limit how often a page may write to the history. */
const SAVE_DELAY = 120;

/** The view on the screen, as {element, hash}. It is null while the next one is being prepared. */
let shown = null;
let saveTimer;

const address = (fields) => `#${new URLSearchParams(Object.entries(fields).filter(([, value]) => value))}`;

/** The address of a place in a transcript. */
function linkTo({ left, right, step, query }) {
  return address({ run: left.run.id, episode: left.key, run2: right?.run.id, episode2: right?.key, step, q: query });
}

const within = (selector) => [...shown.element.querySelectorAll(selector)];
const FOCUSABLE = "a, summary, select, .row";

function currentPlace() {
  return {
    scroll: scrollY,
    focus: within(FOCUSABLE).indexOf(document.activeElement),
    open: within("details").flatMap((fold, number) => (fold.open ? [number] : [])),
    chosen: within(".heading select").map((menu) => menu.value),
  };
}

function savePlace() {
  clearTimeout(saveTimer);
  // After Back, the address changes a moment before the page hears of it.
  if (shown?.hash !== location.hash) return;
  const hash = shown.element.id === "reader" ? linkTo(here()) : undefined;
  history.replaceState(currentPlace(), "", hash);
  shown.hash = location.hash;
}

function savePlaceSoon() {
  clearTimeout(saveTimer);
  saveTimer = setTimeout(savePlace, SAVE_DELAY);
}

function restorePlace({ scroll, focus, open, chosen }) {
  const opened = new Set(open);
  within("details").forEach((fold, number) => (fold.open = opened.has(number)));
  within(".heading select").forEach((menu, number) => {
    if (menu.value === chosen[number]) return;
    menu.value = chosen[number];
    menu.dispatchEvent(new Event("change"));
  });
  within(FOCUSABLE)[focus]?.focus({ preventScroll: true });
  scrollTo(0, scroll);
}

/** Shows another place, and leaves this one for Back. */
function go(hash) {
  savePlace();
  if (hash !== (location.hash || "#")) history.pushState(null, "", hash);
  else history.replaceState(null, "");
  return route();
}

function setUpAddress() {
  history.scrollRestoration = "manual";
  addEventListener("popstate", route);
  for (const event of ["scroll", "focusin", "toggle", "change"]) addEventListener(event, savePlaceSoon, true);
  addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    link.focus({ preventScroll: true }); // Safari does not, and Back should return to it
    go(link.getAttribute("href"));
  });
}
