// Shows the view that the address names, and hands out the keys.

let visits = 0;

/** Each view is prepared while the last one stays on the screen. It gives its name, and `draw(savedPlace)`. */
async function prepare(fields, wanted) {
  if (fields.has("run")) return prepareReader(fields);
  if (fields.get("q")?.trim() || LISTS.has(fields.get("list"))) return prepareResults(fields, wanted);
  return ["overview", showOverview];
}

function showView(name) {
  for (const view of ["overview", "reader", "results"]) byId(view).hidden = view !== name;
  for (const link of document.querySelectorAll(".top nav a")) link.ariaCurrent = link.dataset.view === name ? "page" : null;
  if (name !== "reader") closeMenus();
  document.title = "TALES report";
}

async function route() {
  const visit = ++visits;
  if (shown?.element.id === "overview") overviewPlace = currentPlace();
  shown = null;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  const [name, draw] = await prepare(new URLSearchParams(location.hash.slice(1)), () => visit === visits);
  if (visit !== visits) return;
  showView(name);
  shown = { element: byId(name), hash: location.hash };
  draw(history.state);
}

function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (target.matches("input") && key !== "Escape") return;
  const inReader = !byId("reader").hidden;
  if (key === "Escape") {
    if (!target.matches("input, select")) go("#");
    else if (inReader) focusStep();
    else target.blur();
  } else if (key === "/") {
    const box = byId(inReader ? "find" : "search");
    box.focus({ preventScroll: inReader });
    box.select();
  } else if (inReader && key in READER_ACTIONS) {
    followScroll();
    READER_ACTIONS[key]();
    focusStep();
  } else {
    return;
  }
  event.preventDefault(); // or a menu would take the letter for the start of a choice
}

addEventListener("keydown", onKey);
setUpAddress();
setUpCharts();
setUpOverview();
setUpMenus();
setUpReader();
setUpSearch();
route();
