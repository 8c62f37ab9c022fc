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
  let knownPace = null;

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
    const { state, waited, notice, pace } = game.view;
    const ended = state === "over" || state === "resigned";
    say(words, describe(game.view));
    say(clock, state === "playing" && waited ? ` ${waited} s` : "");
    $("status").classList.toggle("trouble", state === "failed" || (state === "stopped" && Boolean(notice)));
    // Two buttons that stay where they are, so that a second press of Stop can't be Continue.
    $("stop").setAttribute("aria-disabled", state !== "playing");
    $("continue").setAttribute("aria-disabled", state === "playing");
    say($("continue"), state === "failed" ? "Try again" : "Continue");
    if (pace !== null && pace !== knownPace) slider.value = knownPace = pace; // another tab may have set it
    showPace();
    if (ended && $("by-agent").contains(document.activeElement)) $("transcript").focus({ preventScroll: true });
    $("by-agent").hidden = ended;
    poll();
  }

  function showPace() {
    $("pace-shown").textContent = `${slider.valueAsNumber.toFixed(1)} s a step`;
    slider.setAttribute("aria-valuetext", `${slider.value} seconds a step`);
  }

  slider.value = recall("localStorage", "pace", 1);
  slider.oninput = showPace;
  slider.onchange = reporting(() => {
    keep("localStorage", "pace", slider.valueAsNumber);
    return game.post("agent", { pace: slider.valueAsNumber });
  });
  $("stop").onclick = reporting(() => game.post("agent", { playing: false }));
  $("continue").onclick = reporting(() => game.post("agent", { playing: true, pace: game.view.pace === null ? slider.valueAsNumber : null }));
  $("status").append(words, clock);
  game.addEventListener("change", show);
  show();
  $("by-agent").focus({ preventScroll: true });
}

function describe({ state, waited, setback, notice, highscore, maxScore, count, limit }) {
  const result = `It scored ${highscore} of ${maxScore || "?"} in ${counted(count, "step")}.`;
  if (state === "over") return `${count < limit ? "Game over." : "The agent has used all its steps."} ${result}`;
  if (state === "resigned") return `The agent has nothing more to play. ${result}`;
  if (state === "failed") return `The agent failed. ${notice}`;
  if (state === "stopped") return `Stopped. ${notice}`;
  return waited === null ? "The agent is playing." : `Waiting for the model… ${setback}`;
}
