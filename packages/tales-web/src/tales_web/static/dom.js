// Builds elements. A string is always added as text, and never read as markup.
export const $ = (id) => document.getElementById(id);

export const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** A screen reader announces a live region each time that it is set, so set it only when it changes. */
export function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** On a touch screen, focusing a field would cover half of the page with the keyboard. */
export function focusUnlessTouch(field) {
  if (!matchMedia("(pointer: coarse)").matches) field.focus({ preventScroll: true });
}

export const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children.filter(Boolean));
  return element;
}
