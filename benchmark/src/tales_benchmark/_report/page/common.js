"use strict";
// What the views share. Text from a model or a game enters the page only as text nodes.

const byId = (id) => document.getElementById(id);

const runs = JSON.parse(byId("runs").textContent);
runs.forEach((run, place) => {
  run.place = place;
  run.colour = `--run${place % 8}`;
  const several = (field) => run.episodes.some((episode) => episode[field] > 0);
  const [instances, repeats] = [several("variant"), several("repeat")];
  for (const episode of run.episodes) {
    const { variant, repeat, attempt } = episode;
    const parts = [instances && `instance ${variant}`, repeats && `repeat ${repeat}`];
    // `which` tells it from the run's other episodes of the game. Attempts count from 1, as in every table.
    episode.which = [...parts, run.hasAttempts && `attempt ${attempt + 1}`].filter(Boolean).join(", ");
    episode.run = run;
  }
});
const episodes = runs.flatMap((run) => run.episodes);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

function coloured(made, run) {
  made.style.setProperty("--run", `var(${run.colour})`);
  return made;
}

const badge = (run) => coloured(element("span", { className: "badge" }, `${run.place + 1}`), run);
const tag = (text, kind = "") => element("span", { className: `tag ${kind}` }, text);
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const nameOf = (episode) => [episode.run.label, episode.which].filter(Boolean).join(", ");
const disguiseTag = (episode) => episode.disguise && tag("in disguise", "warn");

/** An episode's "log" or its "calls". They are unpacked each time, as a large report's would not all fit in memory. */
function unpack(kind, episode) {
  const packed = atob(byId(`${kind}:${episode.run.id}/${episode.key}`).textContent);
  const bytes = new Uint8Array(packed.length);
  for (let at = 0; at < packed.length; at++) bytes[at] = packed.charCodeAt(at);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

const transcriptOf = (episode) => unpack("log", episode);

/** Matches the query literally, in any letter case, and across a wrapped line. */
function patternOf(query) {
  const words = query.trim().replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
  return words ? new RegExp(`(${words.replace(/\s+/g, "\\s+")})`, "i") : null;
}

/** The first of a step's texts that matches. */
function matchIn(step, pattern) {
  const ofTool = (tool) => [tool.note, tool.arguments, tool.result];
  const ofCall = (call) => [call.thinking, call.text, call.summary, ...(call.tools ?? []).flatMap(ofTool)];
  const texts = [step.command, step.text, step.restart, ...(step.calls ?? []).flatMap(ofCall), step.error, step.reflection, step.note, step.output];
  return texts.find((text) => text && pattern?.test(text));
}

function marked(text, pattern, className = "") {
  const parts = pattern ? text.split(pattern) : [text];
  const made = element("pre", { className });
  parts.forEach((part, place) => made.append(place % 2 ? element("mark", {}, part) : part));
  return made;
}
