// Lists of episodes: those that hold some text, that failed, or that have signs of foreknowledge.

const EPISODES_PER_PAGE = 50;
const HITS_PER_EPISODE = 3;
const UNPACKED_AT_ONCE = 32;

/** A list says which episodes it looks at, gives the text to show for a step that belongs, and words its heading. */
const LISTS = new Map([
  ["failed", {
    takes: (episode) => episode.status === "failed",
    textOf: (step) => step.end && (step.error ?? "No error was stored."),
    heading: (steps, holders) => counted(holders, "failed episode"),
  }],
  ["signs", {
    takes: (episode) => episode.signs.length,
    textOf: (step, number, episode) => episode.signs.find((sign) => sign.step === number)?.reason,
    heading: (steps, holders) => `${stepsIn(steps, holders)} with a sign of foreknowledge (evidence, not proof)`,
  }],
]);

function listOfMatches(query) {
  const pattern = patternOf(query);
  return {
    takes: () => true,
    textOf: (step) => matchIn(step, pattern),
    heading: (steps, holders) => `${stepsIn(steps, holders)} with “${query}”`,
  };
}

const stepsIn = (steps, holders) => (steps ? `${counted(steps, "step")} in ${counted(holders, "episode")}` : "No step");

/** The last list that was made, so that Back and its other pages come at once. */
let lastSearch = null;

/** Every episode, game by game. The runs take turns, so that no run fills the first page. */
function inTurns() {
  const games = new Map();
  for (const run of runs) {
    const turns = new Map();
    for (const episode of run.episodes) {
      const turn = turns.get(episode.game) ?? 0;
      turns.set(episode.game, turn + 1);
      if (!games.has(episode.game)) games.set(episode.game, []);
      (games.get(episode.game)[turn] ??= []).push(episode);
    }
  }
  return [...games.values()].flat(2);
}

function excerptOf(text, pattern, length) {
  const start = pattern ? Math.max(0, text.search(pattern) - 50) : 0;
  const end = start + length + 150;
  return (start ? "…" : "") + text.slice(start, end).replace(/\s+/g, " ") + (end < text.length ? "…" : "");
}

/** For each episode with a match, how many steps match, and the first few. Null once it is no longer `wanted`. */
async function search({ takes, textOf }, query, wanted) {
  const pattern = patternOf(query);
  const searched = inTurns().filter(takes);
  const found = [];
  for (let done = 0; done < searched.length; done += UNPACKED_AT_ONCE) {
    byId("results-heading").textContent = `Searching… ${done.toLocaleString("en")} of ${counted(searched.length, "episode")}`;
    const batch = searched.slice(done, done + UNPACKED_AT_ONCE);
    const transcripts = await Promise.all(batch.map(transcriptOf));
    if (!wanted()) return null;
    transcripts.forEach((steps, place) => {
      const textAt = (number) => textOf(steps[number], number, batch[place]);
      const numbers = [...steps.keys()].filter(textAt);
      const hit = (step) => ({ step, end: steps[step].end, text: excerptOf(textAt(step), pattern, query.length) });
      const [hits, next] = [numbers.slice(0, HITS_PER_EPISODE).map(hit), numbers[HITS_PER_EPISODE]];
      if (hits.length) found.push({ episode: batch[place], total: numbers.length, hits, next });
    });
  }
  return found;
}

function itemOf({ episode, total, hits, next }, query) {
  const link = (step, className, ...parts) => element("a", { className, href: linkTo({ left: episode, step, query }) }, ...parts);
  const pattern = patternOf(query);
  return element(
    "li",
    {},
    element("h3", {}, badge(episode.run), ` ${episode.game} `, element("small", {}, `${nameOf(episode)} `), disguiseTag(episode)),
    ...hits.map(({ step, end, text }) => link(step, "hit", element("span", {}, end ? "end" : `step ${step}`), marked(text, pattern))),
    next && link(next, "rest", `${counted(total - hits.length, "more step")} in this episode`),
  );
}

/** Empties the list, and says why. */
function showHeading(text) {
  for (const id of ["hits", "filters", "pages"]) byId(id).replaceChildren();
  byId("results-heading").textContent = text;
}

function showResults({ query, name, list, found }, run, askedPage) {
  const of = (one) => found.filter(({ episode }) => !one || episode.run === one);
  const link = (one, page, ...parts) => element("a", { href: address({ q: query, list: name, in: one?.id, page }) }, ...parts);
  const listed = of(run);
  showHeading(list.heading(listed.reduce((sum, { total }) => sum + total, 0), listed.length));

  for (const one of runs.length > 1 && found.length ? [undefined, ...runs] : []) {
    const size = element("small", {}, ` ${counted(of(one).length, "episode")}`);
    const filter = link(one, 0, one && badge(one), one ? ` ${one.label}` : "All runs", size);
    filter.ariaCurrent = one === run ? "true" : null;
    if (of(one).length) byId("filters").append(filter);
  }
  const pages = Math.ceil(listed.length / EPISODES_PER_PAGE);
  const page = Math.max(1, Math.min(askedPage, pages));
  const items = listed.slice((page - 1) * EPISODES_PER_PAGE, page * EPISODES_PER_PAGE);
  byId("hits").append(...items.map((item) => itemOf(item, query)));
  const turns = [page > 1 && link(run, page - 1, "Previous page"), `Page ${page} of ${pages}`, page < pages && link(run, page + 1, "Next page")];
  if (pages > 1) byId("pages").append(...turns.filter(Boolean));
}

async function prepareResults(fields, wanted) {
  const query = fields.get("q")?.trim() ?? "";
  const name = query ? null : fields.get("list");
  byId("search").value = query;
  if (lastSearch?.query !== query || lastSearch.name !== name) {
    showView("results");
    showHeading("");
    const list = LISTS.get(name) ?? listOfMatches(query);
    const found = await search(list, query, wanted);
    if (found) lastSearch = { query, name, list, found };
  }
  const draw = (saved) => {
    showResults(lastSearch, runs.find((run) => run.id === fields.get("in")), parseInt(fields.get("page")) || 1);
    // What is being typed in the box must not be cut short by results that come late.
    if (byId("search").value.trim() === query) byId("results-heading").focus({ preventScroll: true });
    if (saved) restorePlace(saved);
    else scrollTo(0, 0);
  };
  return ["results", draw];
}

function setUpSearch() {
  byId("search-form").addEventListener("submit", (event) => {
    event.preventDefault();
    go(address({ q: byId("search").value.trim() }));
  });
}
