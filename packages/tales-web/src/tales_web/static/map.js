// Draws the map that the server has laid out.
import { $, svg } from "./dom.js";

const SMALLEST_SCALE = 0.72;
const LINE_HEIGHT = 14;

export function drawMap({ box, roomSize, passages, rooms, text }) {
  const [, , width, height] = box;
  const drawing = svg(
    "svg",
    { viewBox: box.join(" "), role: "img", "aria-label": "The rooms that were found. The map as text follows." },
    ...passages.map(({ kind, points, way }) => svg("polyline", { class: kind, points }, svg("title", {}, way))),
    ...rooms.map((room) => drawRoom(room, roomSize)),
  );
  Object.assign(drawing.style, {
    maxWidth: `${width}px`,
    maxHeight: `${height}px`,
    minWidth: `${width * SMALLEST_SCALE}px`,
    minHeight: `${height * SMALLEST_SCALE}px`,
  });
  $("map").replaceChildren(drawing);
  $("map-text").textContent = text;
  showPlayersRoom();
}

export function showPlayersRoom() {
  const outer = $("map").getBoundingClientRect();
  const inner = $("map").querySelector(".here").getBoundingClientRect();
  $("map").scrollBy(
    inner.x + inner.width / 2 - outer.x - outer.width / 2,
    inner.y + inner.height / 2 - outer.y - outer.height / 2,
  );
}

function drawRoom({ kind, x, y, lines, tip, stubs }, [width, height]) {
  return svg(
    "g",
    { class: kind },
    svg("title", {}, tip),
    ...stubs.map((points) => svg("polyline", { class: "untried", points })),
    svg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: 8 }),
    ...lines.map((line, number) => svg("text", { x, y: y + LINE_HEIGHT * (number - (lines.length - 1) / 2) }, line)),
  );
}
