// Shows what the address names: a game (?play=…), or else the list of games.
import { $ } from "./dom.js";
import { showGame } from "./game.js";
import { showHome } from "./home.js";
import { request } from "./server.js";
import { startGame } from "./starting.js";
import { ignoreStrayPresses } from "./steady.js";

ignoreStrayPresses();
const query = new URLSearchParams(location.search);
try {
  const offer = await request("GET", "offer");
  if (query.has("play")) await showGame(query.get("play"), offer);
  else if (offer.startsAtOnce && !query.has("games")) await startGame({}, { replace: true });
  else showHome(offer);
} catch (error) {
  $("missing-cause").textContent = error.message;
  $("missing").hidden = false;
}
