// The visitor's games. Only this browser knows which they are: the server lists none.
import { $, counted, html } from "./dom.js";
import { keep, recall } from "./storage.js";

const MOST = 200;
const SHOWN_AT_FIRST = 4;

const games = () => recall("localStorage", "games", []);

export const linkTo = (address) => `./?play=${encodeURIComponent(address)}`;

export const earlierGame = (address) => games().find((game) => game.address === address);

export function remember(address, facts) {
  const game = { ...earlierGame(address), ...facts, address, when: Date.now() };
  keep("localStorage", "games", [game, ...without(address)].slice(0, MOST));
}

export function showEarlier(most = SHOWN_AT_FIRST) {
  const played = games().filter((game) => game.count || game.agent);
  $("earlier").hidden = !played.length;
  $("earlier-list").replaceChildren(...played.slice(0, most).map((game) => card(game, most)));
  $("earlier-more").hidden = played.length <= most;
  $("earlier-more").textContent = `Show all ${played.length}`;
  $("earlier-more").onclick = () => {
    showEarlier(MOST);
    $("earlier-list").children[most]?.focus();
  };
}

const without = (address) => games().filter((game) => game.address !== address);

function card(game, most) {
  const when = new Date(game.when).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const forget = () => {
    keep("localStorage", "games", without(game.address));
    showEarlier(most);
    ($("earlier").hidden ? $("search") : $("earlier-heading")).focus(); // on nothing that a second Enter would open
  };
  const facts = `${game.agent ?? "You"} · ${game.highscore} / ${game.maxScore || "?"} · ${counted(game.count, "step")}`;
  return html(
    "li",
    { tabindex: -1 },
    html("a", { href: linkTo(game.address) }, html("b", {}, game.title), html("span", {}, facts), html("span", {}, when)),
    html("button", { type: "button", "aria-label": `Take ${game.title} off this list`, click: forget }, "×"),
  );
}
