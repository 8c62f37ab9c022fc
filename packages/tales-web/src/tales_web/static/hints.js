// A button for each valid command, while the visitor wants them.
import { $, html } from "./dom.js";
import { request } from "./server.js";

export function offerHints(game, play) {
  const list = $("valid");
  const hint = (text) => html("span", { class: "hint" }, text);
  let shownFor = null;
  let asking = false;

  /** One search at a time, as it may be slow. What it finds for a step that has passed is not shown. */
  async function refresh() {
    if (asking || list.hidden || shownFor === game.view.count) return;
    const step = game.view.count;
    asking = true;
    list.setAttribute("aria-busy", "true");
    const found = await request("GET", `${game.path}/commands`).then(buttons, (error) => [hint(error.message)]);
    asking = false;
    if (step !== game.view.count) return refresh();
    const hadFocus = list.contains(document.activeElement);
    list.replaceChildren(...found);
    list.setAttribute("aria-busy", "false");
    if (hadFocus) (list.querySelector("button") ?? $("hints")).focus();
    shownFor = step;
  }

  function buttons({ commands, total }) {
    if (!total) return [hint("The engine found no command here. One may still work.")];
    const more = total > commands.length ? [hint(`and ${total - commands.length} more`)] : [];
    return [...commands.map((command) => html("button", { type: "button", click: () => play(command) }, command)), ...more];
  }

  list.append(hint("Looking for commands…"));
  $("hints").onclick = () => {
    list.hidden = !list.hidden;
    $("hints").setAttribute("aria-expanded", !list.hidden);
    refresh();
  };
  game.addEventListener("change", refresh);
}
