// The visitor's commands. Each is given its step as it is typed, and waits in a queue until that step is stored.
import { $, counted, focusUnlessTouch, html, say } from "./dom.js";
import { offerHints } from "./hints.js";
import { keep, recall } from "./storage.js";
import { showLatest } from "./transcript.js";

const ASKS_FOR_A_KEY = /\b(press|hit|strike)\b.{0,30}\b(key|return|enter|space)|\b(return|enter) ?=|[[*<] ?more ?[\]*>]/i;

export function letVisitorPlay(game) {
  const field = $("command");
  const saved = `queue-${game.address}`;
  const queue = recall("sessionStorage", saved, []); // so that it survives a reload
  let sending = false;
  let asksForKey = false; // elsewhere, Enter in the empty field is a slip, which should cost no step

  function play(command) {
    queue.push({ step: (queue.at(-1)?.step ?? game.view.count) + 1, command });
    $("problem").textContent = "";
    showLatest();
    send();
  }

  async function send() {
    showQueue();
    if (sending) return;
    sending = true;
    while (queue.length) {
      try {
        await game.post("steps", queue[0]);
        queue.shift();
      } catch (error) {
        await game.refresh().catch(() => {});
        const dropped = queue.splice(0).map(({ command }) => `“${command}”`);
        $("problem").textContent = `${error.message} Not played: ${dropped.join(", ")}.`;
      }
      showQueue();
    }
    sending = false;
  }

  function showQueue() {
    keep("sessionStorage", saved, queue);
    $("queue").replaceChildren(...queue.map(({ command }) => html("li", {}, command)));
  }

  function showPrompt({ steps, opening }) {
    const text = steps.at(-1)?.restart ?? steps.at(-1)?.text ?? opening;
    if (text === undefined) return;
    asksForKey = ASKS_FOR_A_KEY.test(text);
    field.placeholder = asksForKey ? "Send an empty line, or type" : "Try “look”";
  }

  function showEnding() {
    const { state, highscore, maxScore, count } = game.view;
    if (state !== "over") return;
    const typing = $("by-hand").contains(document.activeElement);
    $("by-hand").hidden = true;
    say($("status"), `Game over. You scored ${highscore} of ${maxScore || "?"} in ${counted(count, "step")}.`);
    if (typing) $("transcript").focus({ preventScroll: true });
  }

  $("prompt").onsubmit = (event) => {
    event.preventDefault();
    const command = field.value.trim();
    field.value = "";
    if (command || (asksForKey && !queue.length)) play(command);
    field.focus();
  };
  offerHistory(field, () => [...document.querySelectorAll(".command kbd, #queue li")].map((each) => each.textContent));
  offerHints(game, play);
  game.addEventListener("change", showEnding);
  game.addEventListener("change", (event) => showPrompt(event.detail));
  $("by-hand").hidden = false;
  showPrompt(game.view);
  showEnding();
  focusUnlessTouch(field);
  send();
}

/** The up and down arrows go through the earlier commands, as in a terminal. */
function offerHistory(field, commands) {
  let back = 0;
  let draft = "";
  field.form.addEventListener("submit", () => (back = 0));
  field.onkeydown = (event) => {
    const move = { ArrowUp: 1, ArrowDown: -1 }[event.key];
    if (!move || event.isComposing) return;
    event.preventDefault();
    if (!back) draft = field.value;
    const earlier = commands();
    back = Math.min(Math.max(back + move, 0), earlier.length);
    field.value = back ? earlier.at(-back) : draft;
  };
}
