// Keeps JSON in the browser. One that forbids storage still plays, and only forgets.
export function recall(area, key, otherwise) {
  try {
    return JSON.parse(window[area].getItem(`tales-${key}`)) ?? otherwise;
  } catch {
    return otherwise;
  }
}

export function keep(area, key, value) {
  try {
    window[area].setItem(`tales-${key}`, JSON.stringify(value));
  } catch {}
}
