// A button for each valid command, while the visitor wants them. A long list is chosen from word by word.
import { $, html } from "./dom.js";
import { request } from "./server.js";

const MOST_AT_ONCE = 100;

const hint = (text) => html("span", { class: "hint" }, text);

export function offerHints(game, play) {
  const list = $("valid");
  let shownFor = null;
  let asking = false;

  /** One search at a time, as it may be slow. What it finds for a step that has passed is not shown. */
  async function refresh() {
    if (asking || list.hidden) return;
    const step = game.view.count;
    list.setAttribute("aria-busy", shownFor !== step);
    if (shownFor === step) return;
    asking = true;
    const { commands, message } = await request("GET", `${game.path}/commands`).catch((error) => error);
    asking = false;
    if (step !== game.view.count) return refresh();
    const none = !commands?.length && hint(message ?? "The engine found no command here. One may still work.");
    show(choices(commands ?? [], 0), none, button("(empty line)", () => choose(""), "way"));
    shownFor = step;
    list.setAttribute("aria-busy", false);
  }

  /** The focus goes to the list itself, so that a second Enter presses nothing. */
  function show(...parts) {
    if (list.contains(document.activeElement)) list.focus({ preventScroll: true });
    list.replaceChildren(...parts.flat().filter(Boolean));
    list.scrollTop = 0;
  }

  /** For commands that share their first `depth` words. */
  function choices(commands, depth) {
    const whole = (command) => button(command, () => choose(command));
    if (commands.length <= MOST_AT_ONCE) return commands.map(whole);
    const groups = new Map();
    for (const command of new Set(commands)) {
      const start = command.split(" ", depth + 1).join(" ");
      if (!groups.get(start)?.push(command)) groups.set(start, [command]);
    }
    if (groups.size === 1) return choices([...groups.values()][0], depth + 1);
    return [...groups].map(([start, members]) =>
      members.length === 1 ? whole(members[0]) : button(`${start} …`, () => narrow(members, depth + 1), "way"),
    );
  }

  function narrow(commands, depth) {
    const before = [...list.children];
    show(button("← Back", () => show(before), "way"), choices(commands, depth));
  }

  function choose(command) {
    list.setAttribute("aria-busy", true);
    list.focus({ preventScroll: true });
    play(command);
  }

  /** It does nothing while the list is out of date. */
  function button(label, act, kind = "") {
    const click = () => list.getAttribute("aria-busy") === "false" && act();
    return html("button", { type: "button", class: kind, click }, label);
  }

  list.append(hint("Looking for commands…"));
  $("hints").onclick = () => {
    list.hidden = !list.hidden;
    $("hints").setAttribute("aria-expanded", !list.hidden);
    refresh();
  };
  game.addEventListener("change", refresh);
}
