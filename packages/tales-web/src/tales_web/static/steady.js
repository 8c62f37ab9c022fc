// No press lands on a control that has only just come under the pointer, as the second half of a double tap would.
import { keep, recall } from "./storage.js";

const SETTLING_MS = 500;
const REACH_PX = { mouse: 8, finger: 32 };

let pointer = recall("sessionStorage", "pointer", null); // a double click may span two pages
let under = null;
let arrival = null; // where and when the page last put something else under the pointer

export function ignoreStrayPresses() {
  const listen = (type, listener) => addEventListener(type, listener, { capture: true });
  listen("pointermove", follow);
  listen("pointerdown", follow);
  listen("scroll", () => (under = controlUnderPointer()));
  listen("mousedown", refuseIfStray); // it opens a menu and moves a slider
  listen("click", refuseIfStray);
  listen("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
  listen("pagehide", () => keep("sessionStorage", "pointer", pointer));
  new MutationObserver(noteArrival).observe(document.body, { subtree: true, childList: true, attributes: true });
}

function follow({ x, y, pointerType }) {
  pointer = { x, y, reach: REACH_PX[pointerType] ?? REACH_PX.finger };
  under = controlUnderPointer();
}

const controlUnderPointer = () =>
  pointer && document.elementFromPoint(pointer.x, pointer.y)?.closest("a, button, input, label, select, summary");

function noteArrival() {
  const now = controlUnderPointer();
  if (now != under) arrival = { ...pointer, when: Date.now() };
  under = now;
}

function refuseIfStray(event) {
  if (!event.detail || !arrival) return; // a click by keyboard has no detail
  const near = Math.hypot(event.x - arrival.x, event.y - arrival.y) <= arrival.reach;
  if (!near || Date.now() - arrival.when >= SETTLING_MS) return;
  event.preventDefault();
  event.stopPropagation();
}
