// Finds games by their title, name, env id or alias, whatever the case and the punctuation.
const letters = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

const bare = (text) => text.trim().replace(/^tales\//i, "").replace(/-v0$/i, "");

const namesOf = (game) => [game.title, game.name, ...game.aliases].map(letters);

export function matching(games, text) {
  const words = bare(text).split(/\s+/).map(letters);
  if (text.trim() && !words.join("")) return []; // it has only punctuation
  const has = (game, word) => [...namesOf(game), letters(game.framework)].some((name) => name.includes(word));
  return games.filter((game) => words.every((word) => has(game, word)));
}

/** The games that the text names in full, or else all that it matches. */
export function meant(games, text) {
  const exact = games.filter((game) => namesOf(game).includes(letters(bare(text))));
  return exact.length ? exact : matching(games, text);
}

/** As [framework, its games by title] pairs. */
export function byFramework(games) {
  const order = (one, other) => one.title.localeCompare(other.title, "en", { numeric: true });
  const frameworks = [...new Set(games.map((game) => game.framework))];
  return frameworks.map((framework) => [framework, games.filter((game) => game.framework === framework).sort(order)]);
}
