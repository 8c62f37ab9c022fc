// Follows an agent, and lets the viewer stop it and set its pace.
import { $, counted, html, say } from "./dom.js";
import { reporting } from "./messages.js";
import { pause } from "./server.js";
import { keep, recall } from "./storage.js";

// Short requests, and no stream: a browser gives all its tabs together only six connections to a server.
const POLL_MS = 300;

export function letAgentPlay(game) {
  const slider = $("pace");
  const words = html("span", {});
  const clock = html("span", { "aria-hidden": "true", class: "hint" }); // it would be read out every second
  let polling = false;

  async function poll() {
    if (polling) return;
    polling = true;
    try {
      while (game.view.state === "playing") {
        await pause(POLL_MS);
        await game.refresh();
      }
    } catch (error) {
      $("problem").textContent = error.message;
    }
    polling = false;
  }

  function show() {
    const { state, waited, notice } = game.view;
    const ended = state === "over" || state === "resigned";
    say(words, describe(game.view));
    say(clock, state === "playing" && waited ? ` ${waited} s` : "");
    $("status").classList.toggle("trouble", state === "failed" || (state === "stopped" && Boolean(notice)));
    say($("toggle"), { playing: "Stop", failed: "Try again" }[state] ?? "Continue");
    if (ended && $("by-agent").contains(document.activeElement)) $("transcript").focus({ preventScroll: true });
    $("by-agent").hidden = ended;
    poll();
  }

  function showPace() {
    $("pace-shown").textContent = `${slider.valueAsNumber.toFixed(1)} s a step`;
    slider.setAttribute("aria-valuetext", `${slider.value} seconds a step`);
  }

  slider.value = game.view.pace ?? recall("localStorage", "pace", 1);
  slider.oninput = showPace;
  slider.onchange = reporting(() => {
    keep("localStorage", "pace", slider.valueAsNumber);
    return game.post("agent", { pace: slider.valueAsNumber });
  });
  $("toggle").onclick = reporting(() => game.post("agent", { playing: game.view.state !== "playing", pace: slider.valueAsNumber }));
  $("status").append(words, clock);
  game.addEventListener("change", show);
  showPace();
  show();
  $("toggle").focus({ preventScroll: true });
}

function describe({ state, waited, setback, notice, highscore, maxScore, count, limit }) {
  const result = `It scored ${highscore} of ${maxScore || "?"} in ${counted(count, "step")}.`;
  if (state === "over") return `${count < limit ? "Game over." : "The agent has used all its steps."} ${result}`;
  if (state === "resigned") return `The agent has nothing more to play. ${result}`;
  if (state === "failed") return `The agent failed. ${notice}`;
  if (state === "stopped") return `Stopped. ${notice}`;
  return waited === null ? "The agent is playing." : `Waiting for the model… ${setback}`;
}
