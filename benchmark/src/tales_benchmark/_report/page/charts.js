// The overview's charts.

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();

/** There are eight colours, so each further eight runs have another line and point. */
const STYLES = [
  { borderDash: [], line: "solid", pointStyle: "circle", point: "●" },
  { borderDash: [6, 4], line: "dashed", pointStyle: "triangle", point: "▲" },
  { borderDash: [2, 3], line: "dotted", pointStyle: "rect", point: "■" },
];
const styleOf = (run) => STYLES[Math.floor(run.place / 8) % STYLES.length];

/** It stands outside the canvas, where it takes no room from the plot. A click hides or shows a run. */
function drawLegend(chart) {
  const { datasets } = chart.data;
  const entries = [...new Set(datasets.map(({ place }) => runs[place]))].map((run) => {
    const { line, point } = styleOf(run);
    const sample = chart.config.type === "line" ? element("i", { style: `border-top-style: ${line}` }) : element("i", {}, point);
    const entry = element("button", { ariaPressed: true }, sample, badge(run), ` ${run.label}`);
    entry.addEventListener("click", () => {
      const visible = (entry.ariaPressed = entry.ariaPressed !== "true");
      datasets.forEach(({ place }, index) => place === run.place && chart.setDatasetVisibility(index, visible));
      chart.update();
    });
    return coloured(entry, run);
  });
  byId(`${chart.canvas.id}-legend`).replaceChildren(...entries);
}

function drawChart(id, type, datasets, xAxis, { yTitle = "Score, %", yAxis, ...options } = {}) {
  Chart.getChart(id)?.destroy();
  const text = colour("--soft");
  const axis = (title, more) => ({
    type: "linear",
    min: 0,
    title: { display: true, text: title, color: text },
    grid: { color: colour("--line") },
    border: { color: colour("--line") },
    ...more,
    ticks: { color: text, maxTicksLimit: 8, ...more?.ticks },
  });
  const chart = new Chart(id, {
    type,
    data: { datasets },
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "nearest", intersect: false },
      scales: { x: axis(...xAxis), y: axis(yTitle, yAxis) },
      ...options,
      plugins: { legend: { display: false }, ...options.plugins },
    },
  });
  drawLegend(chart);
}

/** A tooltip does not wrap a long label. */
const shortLabel = ({ place, label }) => `${place + 1} ${label.length > 36 ? `${label.slice(0, 22)}…${label.slice(-13)}` : label}`;

function series(run, data, more) {
  const ink = colour(run.colour);
  const { borderDash, pointStyle } = styleOf(run);
  return { label: shortLabel(run), place: run.place, data, borderDash, pointStyle, borderColor: ink, backgroundColor: ink, clip: 8, ...more };
}

function drawCurves() {
  const part = byId("curve-part").value;
  const drawn = runs.filter((run) => run.curves[part]?.length);
  const longest = Math.max(1, ...drawn.map((run) => run.curves[part].length - 1));
  const datasets = drawn.map((run) => {
    // A run whose episodes all ended early keeps its score up to its limit.
    const scores = run.curves[part];
    const length = 1 + Math.min(run.limit ?? longest, longest);
    const data = Array.from({ length }, (_, x) => ({ x, y: scores[x] ?? scores.at(-1) }));
    return series(run, data, { pointRadius: 0, borderWidth: 2 });
  });
  drawChart("curves", "line", datasets, ["Steps", { max: longest, ticks: { precision: 0 } }], {
    interaction: { mode: "index", intersect: false },
    plugins: { tooltip: { callbacks: { title: ([point]) => `After step ${point.parsed.x}` } } },
  });
}

function drawCosts() {
  const unit = byId("cost-unit").value;
  const drawn = runs.filter((run) => run[unit] !== null && run.overall !== null);
  const datasets = drawn.map((run) =>
    series(run, [{ x: run[unit], y: 100 * run.overall }], { pointRadius: 6, pointHoverRadius: 8 }),
  );
  const title = `${unit === "cost" ? "US dollars" : "Tokens"} per episode`;
  const format = { notation: "compact", maximumSignificantDigits: 3 };
  const callback = (value) => value.toLocaleString("en", format);
  drawChart("costs", "scatter", datasets, [title, { grace: "5%", ticks: { callback } }]);
  const naming = (words, some) => (some.length ? `${words} ${some.map((run) => run.label).join(", ")}. ` : "");
  const [missing, estimated] = [runs.filter((run) => !drawn.includes(run)), drawn.filter((run) => run.estimated)];
  byId("cost-missing").textContent = naming("No figure for", missing) + naming("Estimated for", estimated);
}

/** `field` is "curve" or "solved". A band without a label, between two hidden lines, is the interval. */
function drawByAttempt(field, yTitle) {
  const learners = runs.filter((run) => run.learning);
  const points = (shares) => shares.map((share, attempt) => ({ x: attempt + 1, y: 100 * share }));
  const last = Math.max(2, ...learners.map((run) => run.learning.curve.length));
  const datasets = learners.flatMap((run) => {
    const line = series(run, points(run.learning[field]), { pointRadius: last > 20 ? 1 : 3, borderWidth: 2 });
    const intervals = run.learning[`${field}_ci95`];
    if (intervals.includes(null)) return [line];
    const band = { label: "", backgroundColor: `${colour(run.colour)}30`, borderWidth: 0, pointRadius: 0, pointHoverRadius: 0 };
    const edge = (end, fill) => series(run, points(intervals.map((interval) => interval[end])), { ...band, fill });
    return [line, edge(0, false), edge(1, "-1")];
  });
  const tooltip = { filter: ({ dataset }) => dataset.label, callbacks: { title: ([point]) => `Attempt ${point?.parsed.x}` } };
  drawChart(`by-attempt-${field}`, "line", datasets, ["Attempt", { min: 1, max: last, ticks: { precision: 0 } }], {
    yTitle,
    yAxis: field === "solved" ? { max: 100 } : {},
    interaction: { mode: "index", intersect: false },
    plugins: { tooltip },
  });
}

function drawCharts() {
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  drawCurves();
  if (byId("costs")) drawCosts();
  if (byId("learning")) {
    drawByAttempt("curve", "Score, %");
    drawByAttempt("solved", "Solved so far, %");
  }
}

function setUpCharts() {
  byId("curve-part").addEventListener("change", drawCurves);
  byId("cost-unit")?.addEventListener("change", drawCosts);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawCharts);
  drawCharts();
}
