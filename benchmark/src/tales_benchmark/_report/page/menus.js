// The menus that choose a game, an episode of it, and another to put beside it.

/** Arrow keys choose at once in a closed menu, so after a key the focus must stay there. */
let choosingByKey = false;

const episodesOf = (run, game) => run?.episodes.filter((episode) => episode.game === game) ?? [];

/** Of these episodes, the one most like the given one. */
function mostLike(model, candidates) {
  const likeness = (other) => 4 * (other.variant === model.variant) + 2 * (other.repeat === model.repeat) + (other.attempt === model.attempt);
  return candidates.reduce((best, other) => (likeness(other) > likeness(best) ? other : best), candidates[0]);
}

function fillMenus() {
  const { game } = reading.left;
  const own = new Set(reading.left.run.episodes.map((episode) => episode.game));
  for (const option of byId("game").options) option.text = own.has(option.value) ? option.value : `${option.value} (another run)`;
  byId("game").value = game;
  for (const side of ["left", "right"]) {
    const chosen = reading[side];
    const offered = (run) => episodesOf(run, game).filter((episode) => side === "left" || episode !== reading.left || episode === chosen);
    const runOption = (run) => new Option(`${run.place + 1} ${run.label}`, run.place, false, run === chosen?.run);
    const episodeOption = (episode) => {
      const state = episode.status === "finished" ? episode.points : episode.status;
      return new Option(episode.which ? `${episode.which} (${state})` : state, episode.key, false, episode === chosen);
    };
    const nothing = side === "right" ? [new Option("nothing", "")] : [];
    byId(`${side}-run`).replaceChildren(...nothing, ...runs.filter((run) => offered(run).length).map(runOption));
    byId(side).replaceChildren(...offered(chosen?.run).map(episodeOption));
    byId(side).hidden = !chosen;
  }
}

async function chooseGame(game) {
  const like = (old, but) => old && mostLike(old, episodesOf(old.run, game).filter((episode) => episode !== but));
  const left = like(reading.left) ?? episodes.find((episode) => episode.game === game);
  const right = like(reading.right, left);
  const notice = [
    left.run !== reading.left.run && `Run ${reading.left.run.place + 1} has no episode of ${game}, so this is run ${left.run.place + 1}.`,
    reading.right && !right && `Run ${reading.right.run.place + 1} has none to put beside it.`,
  ];
  await go(linkTo({ left, right, query: reading.query }));
  byId("notice").textContent = notice.filter(Boolean).join(" ");
}

/** Choosing the episode that is on the other side swaps the two. */
function chooseEpisode(side, episode) {
  const other = side === "left" ? "right" : "left";
  go(linkTo({ ...here(), [side]: episode, [other]: episode && episode === reading[other] ? reading[side] : reading[other] }));
}

function chooseRun(side, run) {
  const candidates = episodesOf(run, reading.left.game).filter((episode) => side === "left" || episode !== reading.left);
  chooseEpisode(side, mostLike(reading.left, candidates));
}

/** A phone keeps the menus behind a button. */
const closeMenus = () => (byId("show-menus").ariaExpanded = false);

function setUpMenus() {
  const groups = new Map();
  for (const [game, framework] of new Map(episodes.map((episode) => [episode.game, episode.framework]))) {
    if (!groups.has(framework)) groups.set(framework, element("optgroup", { label: framework }));
    groups.get(framework).append(new Option(game, game));
  }
  byId("game").append(...groups.values());
  const onChoice = (id, choose) =>
    byId(id).addEventListener("change", ({ target }) => {
      if (!choosingByKey) target.blur();
      choose(target.value);
    });
  onChoice("game", chooseGame);
  for (const side of ["left", "right"]) {
    onChoice(`${side}-run`, (place) => chooseRun(side, runs[place]));
    onChoice(side, (key) => chooseEpisode(side, reading[side].run.episodes.find((episode) => episode.key === key)));
  }
  byId("show-menus").addEventListener("click", ({ target }) => (target.ariaExpanded = target.ariaExpanded !== "true"));
  for (const id of ["transcript", "find", "next-sign"]) byId(id).addEventListener("click", closeMenus);
  addEventListener("keydown", ({ target }) => (choosingByKey = target.matches("select")), true);
  addEventListener("pointerdown", () => (choosingByKey = false));
}
