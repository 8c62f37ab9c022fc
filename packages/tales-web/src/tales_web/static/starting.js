// Starts a game at a new address, and goes there.
import { linkTo, remember } from "./earlier.js";
import { request } from "./server.js";

let starting = false;
addEventListener("pageshow", () => setStarting(false));

/** `from` is the address of the visitor's own game, to which a watched one links back. */
export async function startGame(wanted, { replace = false, from } = {}) {
  if (starting) return; // a double click starts one game
  setStarting(true);
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  const address = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  try {
    await request("PUT", `games/${address}`, wanted);
  } catch (error) {
    setStarting(false);
    throw error;
  }
  if (from) remember(address, { from });
  location[replace ? "replace" : "assign"](linkTo(address));
}

function setStarting(now) {
  starting = now;
  document.body.classList.toggle("starting", now);
}
