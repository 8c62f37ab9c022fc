// The commands and the game's answers. It follows new steps unless the reader has scrolled back.
import { $, html } from "./dom.js";

const SLACK_PX = 8;
const transcript = $("transcript");
let following = true;
let restingAt = 0; // where we last scrolled to, or the reader did

export function beginTranscript(view) {
  transcript.append(html("div", { class: "step" }, ...said(view.opening)));
  addSteps(view.steps, view);
  showLatest();
  transcript.onscroll = noteScrolling;
  $("latest").onclick = () => {
    showLatest();
    transcript.focus({ preventScroll: true });
  };
  // The keyboard of a phone, the hints and the map all take room from it.
  new ResizeObserver(() => following && showLatest()).observe(transcript);
  requestAnimationFrame(() => transcript.setAttribute("aria-live", "polite")); // only what is new is read out
}

export function addSteps(steps, view) {
  if (!steps.length) return;
  noteScrolling(); // the event of a scroll comes only with the next frame
  transcript.append(...steps.map((step) => shown(step, view)));
  if (following) showLatest();
}

/** After an ending, the new opening is shown too, unless it would push the ending out of view. */
function unfoldOpening(step) {
  const opening = step.querySelector("details");
  if (!opening) return;
  opening.open = true;
  opening.open = step.offsetHeight <= transcript.clientHeight;
}

/** An answer that is taller than the view is shown from its start, unless its end tells of a win or a loss. */
export function showLatest() {
  const last = transcript.lastElementChild;
  unfoldOpening(last);
  transcript.scrollTop = last.querySelector(".outcome") ? transcript.scrollHeight : last.offsetTop;
  restingAt = transcript.scrollTop;
  setFollowing(true);
}

function noteScrolling() {
  const { scrollTop, scrollHeight, clientHeight } = transcript;
  if (scrollTop >= scrollHeight - clientHeight - SLACK_PX) setFollowing(true);
  else if (scrollTop < restingAt - SLACK_PX) setFollowing(false);
  if (following) restingAt = Math.min(Math.max(restingAt, scrollTop), scrollHeight - clientHeight);
}

function setFollowing(now) {
  following = now;
  $("latest").hidden = now;
}

function shown({ thoughts, command, gain, text, outcome, restart }, { agent, firstRoom }) {
  const points = gain && html("span", { class: gain > 0 ? "gain" : "loss" }, `${gain > 0 ? "+" : "−"}${Math.abs(gain)}`);
  const ending = outcome === "won" && restart !== null ? "won, short of the full score" : outcome;
  const verdict = outcome === "ended" ? "The game has ended." : `${agent ? "The agent" : "You"} ${ending}.`;
  const again = restart !== null && ` The game has started again${firstRoom ? `, in “${firstRoom}”` : ""}.`;
  return html(
    "div",
    { class: "step" },
    ...thoughts.map((thought) => html("p", { class: "thought" }, thought)),
    html("p", { class: "command" }, html("kbd", {}, command), points),
    ...said(text),
    outcome && html("p", { class: `outcome ${outcome}` }, verdict, again),
    again && html("details", {}, html("summary", {}, "Its opening"), ...said(restart)),
  );
}

/** Paragraphs. Those that are laid out with spaces keep their columns, and a drawing is not read out. */
function said(answer) {
  const paragraphs = answer.split(/\n(?:[ \t]*\n)+/).map((paragraph) => paragraph.replace(/^\n|\s+$/g, ""));
  return paragraphs.filter(Boolean).map((paragraph) => {
    if (paragraph.split("\n").length > 3 && !/[\p{L}\p{N}]/u.test(paragraph)) {
      return html("p", { class: "drawing", "aria-hidden": "true" }, paragraph);
    }
    const text = paragraph.includes("\n") ? paragraph : paragraph.trim(); // it was centred for 80 columns
    return html("p", { class: /\S {3,}\S/.test(paragraph) ? "said columns" : "said" }, text);
  });
}
