// The list of games, and the field that searches it.
import { $, counted, focusUnlessTouch, html, say } from "./dom.js";
import { showEarlier } from "./earlier.js";
import { reporting } from "./messages.js";
import { byFramework, matching, meant } from "./search.js";
import { startGame } from "./starting.js";
import { askWhatToWatch } from "./watch-dialog.js";

export function showHome(offer) {
  const search = $("search");
  const start = (game) => startGame({ game, seed: $("seed").value });
  const refresh = () => {
    showGames(matching(offer.games, search.value), start);
    showEarlier();
    if (search.value.trim()) $("earlier").hidden = true;
  };

  search.oninput = refresh;
  addEventListener("pageshow", refresh);
  $("picker").onsubmit = reporting(() => {
    const typed = search.value.trim();
    const found = meant(offer.games, typed);
    if (found.length === 1) return start(found[0].name);
    search.focus();
    if (!typed) throw new Error("Type a game’s title, or pick one from the list.");
    if (found.length) throw new Error(`${found.length} games match “${typed}”. Pick one from the list.`);
    return start(typed); // the server may know what was meant, or which package is missing
  });
  $("watch-any").hidden = !offer.agents.length;
  $("watch-any").onclick = reporting(() => {
    const typed = search.value.trim();
    const game = meant(offer.games, typed || "zork1")[0]?.name;
    if (typed && !game) throw new Error(`No game matches “${typed}”. Change the search, or clear it.`);
    askWhatToWatch(offer, { game, seed: $("seed").value });
  });
  $("disguise").hidden = !offer.disguised;
  $("surprise").hidden = offer.startsAtOnce;
  $("surprise").onclick = reporting(() => start(null));

  refresh();
  $("home").hidden = false;
  focusUnlessTouch(search);
}

function showGames(games, start) {
  const choice = (game) =>
    html("li", {}, html("button", { type: "button", title: game.name, click: reporting(() => start(game.name)) }, game.title));
  const section = ([framework, members]) =>
    html(
      "section",
      {},
      html("h2", {}, framework, " ", html("span", {}, counted(members.length, "game"))),
      html("ul", {}, ...members.map(choice)),
    );
  $("catalogue").replaceChildren(...byFramework(games).map(section));
  say($("matches"), $("search").value.trim() ? `${counted(games.length, "game")} found.` : "");
}
