// Asks which agent to watch, and starts its game.
import { $, html } from "./dom.js";
import { reporting } from "./messages.js";
import { byFramework } from "./search.js";
import { startGame } from "./starting.js";
import { recall } from "./storage.js";

/** `wanted` has either `like`, the address of a game to play anew, or a `game` to propose and a `seed`. */
export function askWhatToWatch(offer, wanted, from) {
  if (!$("agent").length) fill(offer);
  $("watch-note").hidden = !wanted.like;
  $("watch-game-field").hidden = Boolean(wanted.like);
  if (wanted.game) $("watch-game").value = wanted.game;
  $("watch-problem").textContent = "";
  $("watch-form").onsubmit = reporting(async () => {
    const watch = {
      agent: $("agent").value,
      model: $("model").checked,
      steps: $("steps").valueAsNumber,
      assists: new FormData($("watch-form")).getAll("assist"),
      pace: recall("localStorage", "pace", 1),
    };
    await startGame({ ...wanted, game: wanted.like ? null : $("watch-game").value, watch }, { from });
    $("watch").close();
  }, $("watch-problem"));
  $("watch").showModal();
}

function fill(offer) {
  const group = ([label, games]) => html("optgroup", { label }, ...games.map((game) => new Option(game.title, game.name)));
  $("watch-game").append(...byFramework(offer.games).map(group));
  $("agent").append(...offer.agents.map((agent) => new Option(agent.name)));
  $("agent").onchange = $("model").onchange = () => {
    const { description, model, modelIsOptional } = offer.agents[$("agent").selectedIndex];
    const about = description && description.replace(/^./, (first) => first.toUpperCase()).replace(/\.?$/, ".");
    const calls = model && (!modelIsOptional || $("model").checked);
    $("agent-about").textContent = `${about} ${calls ? `It calls the model ${model}.` : ""}`;
    $("model-field").hidden = !modelIsOptional;
  };
  $("agent").onchange();
  Object.assign($("steps"), { value: offer.steps, max: offer.mostSteps });
  $("watch-cancel").onclick = () => $("watch").close();
}
