// The overview's tables.

/** Where the overview was left, for a link to it. Back has the history's own. */
let overviewPlace = null;

/** Each block of the heat map is one stop for the Tab key. */
function setUpHeatMap() {
  const moves = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
  for (const table of byId("heat").querySelectorAll("table")) {
    const links = [...table.querySelectorAll("a")];
    const makeStop = (stop) => links.forEach((link) => (link.tabIndex = link === stop ? 0 : -1));
    makeStop(links[0]);
    table.addEventListener("focusin", (event) => makeStop(event.target));
    table.addEventListener("keydown", (event) => {
      if (!moves[event.key] || event.altKey || event.metaKey) return;
      event.preventDefault();
      const [down, across] = moves[event.key];
      let cell = event.target.closest("td");
      do cell = table.rows[cell.parentElement.rowIndex + down]?.cells[cell.cellIndex + across];
      while (cell && !cell.querySelector("a"));
      cell?.querySelector("a").focus();
    });
  }
}

/** No column hides unannounced: too wide a table of figures is stacked, and the heat map says that it scrolls. */
function fitTables() {
  if (byId("overview").hidden) return;
  const overflows = (box) => box.scrollWidth > box.clientWidth;
  for (const table of document.querySelectorAll("table.figures")) {
    table.classList.remove("stacked");
    table.classList.toggle("stacked", overflows(table.parentElement));
  }
  byId("heat-scrolls").hidden = ![...byId("heat").children].some(overflows);
}

function showOverview(saved) {
  fitTables();
  const place = saved ?? overviewPlace;
  if (place) restorePlace(place);
  else scrollTo(0, 0);
}

function setUpOverview() {
  for (const table of document.querySelectorAll("table.figures")) {
    const headings = [...table.rows[0].cells].map((cell) => cell.textContent);
    for (const cell of table.querySelectorAll("td")) cell.dataset.heading = headings[cell.cellIndex];
  }
  // A phone's height changes as it scrolls, and measuring again then would move the page.
  let width = innerWidth;
  addEventListener("resize", () => width !== (width = innerWidth) && fitTables());
  setUpHeatMap();
}
