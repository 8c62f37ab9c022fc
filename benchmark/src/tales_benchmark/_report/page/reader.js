// Moving through a transcript. The current step is the one last gone to, or after a scroll the one at the top.

/** What is open: {left, right, step, query}, with its `sides`, its `rows`, and the steps `found` by the query. */
let reading = null;
/** How far the page was scrolled when the current step was set. */
let stepScroll = 0;
/** What the rows' places depended on then. A phone's height is no part of it, as that changes with each scroll. */
let stepLayout;
const layout = () => `${innerWidth} ${byId("toolbar").offsetHeight}`;
/** A row with less than this many pixels in view has been read. */
const READ = 24;
/** More rows than a few screens hold. */
const NEAR = 100;

const toolbarBottom = () => byId("toolbar").getBoundingClientRect().bottom;
const folds = () => [...byId("transcript").querySelectorAll("details")];
const thinkingShown = () => byId("thinking").ariaPressed === "true";

async function loadSide(episode) {
  const previous = attemptNear(episode, -1);
  const [steps, before] = await Promise.all([transcriptOf(episode), previous && transcriptOf(previous)]);
  return { episode, steps, earlier: before?.at(-1).reflection };
}

async function prepareReader(fields) {
  const named = (run, key) => episodes.find((one) => one.run.id === fields.get(run) && one.key === fields.get(key));
  const left = fields.get("run") ? named("run", "episode") : episodes[0];
  if (!left) return ["results", () => showHeading("This report does not hold that transcript.")];
  const place = { left, right: named("run2", "episode2"), query: fields.get("q")?.trim() ?? "" };
  const drawn = reading && Object.keys(place).every((field) => reading[field] === place[field]);
  const sides = drawn ? null : await Promise.all([left, place.right].filter(Boolean).map(loadSide));
  const draw = (saved) => {
    if (!drawn) {
      reading = { ...place, sides };
      reading.rows = drawTranscript();
      reading.found = stepsFound(place.query);
      fillMenus();
    }
    showReader(Math.min(Math.max(0, parseInt(fields.get("step")) || 0), reading.rows.length - 1), saved);
  };
  return ["reader", draw];
}

function showReader(step, saved) {
  document.title = `${reading.left.game} - TALES report`;
  byId("find").value = reading.query;
  byId("next-sign").hidden = !reading.sides.some(({ episode }) => episode.signs.length);
  byId("thinking").hidden = !folds().length;
  const inToolbar = document.activeElement.matches("#toolbar :is(input, select):not([hidden])");
  if (saved) restorePlace(saved);
  if (saved && folds().length) byId("thinking").ariaPressed = folds().every((fold) => fold.open);
  // A saved scroll is of no use in a window of another size.
  if (saved && inView(reading.rows[step])) setStep(step);
  else goToStep(step);
  if (!inToolbar && !document.activeElement.closest("#transcript a")) focusStep();
}

function inView(part) {
  const { top, bottom } = part.getBoundingClientRect();
  return bottom > toolbarBottom() && top < innerHeight;
}

/** What is open, and at which step just now. */
function here() {
  followScroll();
  return reading;
}

function setStep(step) {
  reading.rows[reading.step]?.classList.remove("current");
  reading.rows[step].classList.add("current");
  reading.step = step;
  [stepScroll, stepLayout] = [scrollY, layout()];
  const place = reading.found.indexOf(step) + 1;
  byId("found").value = !reading.query ? "" : place ? `${place}/${reading.found.length}` : `${reading.found.length} found`;
  byId("notice").textContent = "";
  document.querySelector("nav [data-view=reader]").href = linkTo(reading);
  savePlaceSoon();
}

const focusStep = () => reading.rows[reading.step].focus({ preventScroll: true });

function goToStep(step) {
  const row = reading.rows[step];
  if (!row) return;
  // A row that has not been laid out has only a guess at its height, and would move this one later.
  reading.rows.slice(Math.max(0, step - NEAR), step + NEAR).forEach((near) => near.classList.add("near"));
  const top = (part) => scrollY + part.getBoundingClientRect().top - byId("toolbar").offsetHeight;
  scrollTo(0, step ? top(row) : 0);
  const match = row.querySelector("mark");
  if (match && match.getBoundingClientRect().bottom > innerHeight) scrollTo(0, top(match) - 2 * READ);
  setStep(step);
}

function followScroll() {
  if (shown?.element.id !== "reader") return;
  if (layout() !== stepLayout) return goToStep(reading.step);
  if (scrollY === stepScroll) return;
  const line = toolbarBottom() + READ;
  let [low, high] = [0, reading.rows.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (reading.rows[middle].getBoundingClientRect().bottom > line) high = middle;
    else low = middle + 1;
  }
  setStep(low);
  // Tab goes on from the focus, but moving that would drop a selection.
  if (document.activeElement.matches(".row") && getSelection().isCollapsed) focusStep();
}

/** The steps at which `test(step, number, episode)` holds on either side. */
function stepsWhere(test) {
  const holds = (number) => reading.sides.some(({ episode, steps }) => steps[number] && test(steps[number], number, episode));
  return [...reading.rows.keys()].filter(holds);
}

function stepsFound(query) {
  const pattern = patternOf(query);
  return stepsWhere((step) => matchIn(step, pattern));
}

/** The nearest of these steps after the current one, or with a direction of -1 before it. */
function nearest(steps, direction) {
  const { step } = here();
  return direction > 0 ? steps.find((at) => at > step) : steps.findLast((at) => at < step);
}

function jump(direction, what, test) {
  const step = nearest(stepsWhere(test), direction);
  if (step === undefined) byId("notice").textContent = `No ${direction > 0 ? "later" : "earlier"} ${what}`;
  else goToStep(step);
}

/** Finds the first match from the current step on, and then each next one. It goes round at the end. */
function find(direction) {
  const query = byId("find").value.trim();
  const found = stepsFound(query);
  const fresh = query !== reading.query;
  const { step: current } = here();
  const step = fresh && found.includes(current) ? current : (nearest(found, direction) ?? found.at(direction > 0 ? 0 : -1));
  if (fresh) go(linkTo({ ...reading, query, step: step ?? current }));
  else goToStep(step);
}

/** Makes a change that moves the rows, and scrolls so that the current one stays where it is on the screen. */
function keepingStep(change) {
  const { step, rows } = here();
  const [below, atTop] = [() => rows[step].getBoundingClientRect().top - toolbarBottom(), scrollY === 0];
  const before = below();
  change();
  if (!atTop) scrollBy(0, below() - before);
  if (atTop || rows[step].getBoundingClientRect().bottom > toolbarBottom() + READ) setStep(step);
  else goToStep(step);
}

function toggleThinking() {
  const open = !thinkingShown();
  byId("thinking").ariaPressed = open;
  keepingStep(() => folds().forEach((fold) => (fold.open = open)));
}

const changesScore = (step) => step.change;
const isSign = (step, number, episode) => episode.signs.some((sign) => sign.step === number);
const READER_ACTIONS = {
  j: () => goToStep(reading.step + 1),
  k: () => goToStep(reading.step - 1),
  n: () => jump(1, "score change", changesScore),
  p: () => jump(-1, "score change", changesScore),
  f: () => jump(1, "sign of foreknowledge", isSign),
  t: toggleThinking,
  b: showBranchCommands,
  r: () => [...reading.rows[reading.step].querySelectorAll(".side:nth-child(2) .request")].at(-1)?.click(),
};

function setUpReader() {
  for (const event of ["scroll", "resize"]) addEventListener(event, followScroll);
  // The last rows can't be scrolled to the top, so a click makes a step the current one too.
  byId("transcript").addEventListener("click", ({ target }) => {
    const step = reading.rows.indexOf(target.closest(".row"));
    if (step >= 0 && !target.closest("a")) setStep(step);
  });
  byId("find-form").addEventListener("submit", (event) => {
    event.preventDefault();
    find(1);
  });
  byId("find").addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !event.shiftKey) return;
    event.preventDefault();
    find(-1);
  });
  for (const button of byId("toolbar").querySelectorAll("[data-key]")) {
    button.addEventListener("click", READER_ACTIONS[button.dataset.key]);
  }
}
