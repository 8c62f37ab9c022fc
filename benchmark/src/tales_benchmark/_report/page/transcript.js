// Draws one transcript, or two side by side, with a row for each step and one for the end.

const SKIPPED = { multiline: "several lines, not played", incident: "broke the engine, not played" };
const FINISHES = { length: "cut off", refusal: "refused", overflow: "did not fit the context" };

function tagsOf(step) {
  const change = `${step.change > 0 ? "+" : ""}${step.change}, score ${step.score ?? 0}`;
  return [
    step.change && tag(change, step.change > 0 ? "good" : "bad"),
    step.won ? tag("won", "good") : step.lost && tag("lost", "bad"),
    step.no_command && tag("no command", "bad"),
    step.skipped === "thought" ? tag("thought") : step.skipped && tag(SKIPPED[step.skipped], "bad"),
    step.rejected && tag("rejected"),
    step.looping && tag("loop"),
  ];
}

function endingOf(episode, step, number, pattern) {
  const steps = counted(number - 1, "step");
  const title = {
    finished: `The ${episode.run.hasAttempts ? "attempt" : "episode"} ended after ${steps}.`,
    resigned: `The agent gave up after ${steps}.`,
    failed: `The episode failed after ${steps}, and is not in the score.`,
    unfinished: `The log stops after ${steps}. The episode is unfinished, and not in the score.`,
  };
  const next = attemptNear(episode, 1);
  return [
    element("p", { className: `ending ${step.end}` }, title[step.end]),
    step.error && marked(step.error, pattern, "bad"),
    step.reflection && reflectionOf(episode.attempt, step.reflection, pattern),
    next && attemptLink(episode, next, `Go on to attempt ${next.attempt + 1}`),
  ];
}

/** The same agent's next or previous attempt. */
function attemptNear({ run, game, variant, repeat, attempt }, by) {
  const same = (other) => other.game === game && other.variant === variant && other.repeat === repeat;
  return run.episodes.find((other) => same(other) && other.attempt === attempt + by);
}

function attemptLink(episode, other, text) {
  const side = episode === reading.left ? "left" : "right";
  return element("a", { className: "attempt", href: linkTo({ ...reading, [side]: other, step: 0 }) }, text);
}

function reflectionOf(attempt, text, pattern) {
  const title = element("b", {}, `What the agent noted after attempt ${attempt + 1}`);
  return element("div", { className: "reflection" }, title, marked(text, pattern));
}

function folded(title, text, pattern) {
  const open = thinkingShown() || !!pattern?.test(text);
  return text && element("details", { open }, element("summary", {}, title), marked(text, pattern));
}

function toolCallOf(tool, pattern) {
  if (tool.isNote) {
    const title = !tool.replaces ? "Note" : `${tool.note ? "Replaces" : "Deletes"} note ${tool.replaces}`;
    return [element("div", { className: "noted" }, element("b", {}, title), marked(tool.note ?? "", pattern))];
  }
  const result = tool.failed ? marked(tool.result, pattern, "bad") : folded("Result", tool.result, pattern);
  return [marked(`${tool.name ?? ""} ${tool.arguments ?? ""}`, pattern, "tool"), result];
}

function requestButton(episode, { number }) {
  const title = "Show all that the model was sent (r)";
  return element("button", { className: "request", title, onclick: () => showRequest(episode, number) }, `Request ${number}`);
}

function callOf(episode, call, isLast, pattern) {
  return element(
    "div",
    { className: call.compaction ? "call compaction" : "call" },
    requestButton(episode, call),
    call.compaction && element("b", {}, call.summary ? "Compaction: the history is summarised " : "Compaction: no summary came "),
    call.finish && tag(FINISHES[call.finish], "bad"),
    folded("Thinking", call.thinking, pattern),
    folded("Summary", call.summary, pattern),
    folded(isLast ? "Raw reply" : "Earlier reply", call.text, pattern),
    ...(call.tools ?? []).flatMap((tool) => toolCallOf(tool, pattern)),
  );
}

/** One reply may play several steps, and the later ones then lead to its request. */
function callsOf(episode, steps, number, pattern) {
  const { calls, command } = steps[number];
  if (calls) return calls.map((call) => callOf(episode, call, call === calls.at(-1), pattern));
  let earlier = command && episode.replies && number > episode.inherited ? number : 0;
  while (earlier && !steps[earlier].calls) earlier--;
  const call = steps[earlier].calls?.at(-1);
  return call?.tools ? [requestButton(episode, call)] : [];
}

function playOf(episode, step, number, pattern) {
  const command = marked(step.command ?? "", pattern, "command");
  const spoiled = episode.nearness?.unwinnable_at.includes(number) && tag("made the game unwinnable", "bad unwinnable");
  return [
    number ? element("div", { className: "said" }, command, ...tagsOf(step), spoiled) : step.score && tag(`starts with ${counted(step.score, "point")}`),
    marked(step.text ?? "", pattern, "answer"),
    step.restart && element("p", { className: "restart" }, "The game restarts"),
    step.restart && marked(step.restart, pattern),
  ];
}

function sideOf({ episode, steps }, number, pattern) {
  const side = coloured(element("div", { className: "side" }), episode.run);
  const step = steps[number];
  if (!step) return side;
  const signs = episode.signs.filter((sign) => sign.step === number);
  const near = episode.nearness;
  const parts = [
    // A narrow screen puts one side below the other, so each step says whose it is.
    reading.right && element("p", { className: "whose" }, badge(episode.run), ` ${shortNameOf(episode)}`),
    episode.inherited && number === episode.inherited + 1 && element("p", { className: "restart" }, "The branch takes over here"),
    number && number <= episode.inherited && tag("inherited", "aside"),
    ...callsOf(episode, steps, number, pattern),
    ...(step.end ? endingOf(episode, step, number, pattern) : playOf(episode, step, number, pattern)),
    ...signs.map(({ reason }) => element("p", { className: "sign" }, element("b", {}, "May be foreknowledge. "), reason)),
    near?.nearest && number && near.nearest_step === number && element("p", { className: "reflection" }, `Its nearest: ${counted(near.nearest, "command")} from a win.`),
    step.note && marked(step.note, pattern, "note"),
    folded("The harness's output", step.output, pattern),
  ];
  side.append(...parts.filter(Boolean));
  return side;
}

const shortNameOf = (episode) => (reading.left.run === reading.right.run && episode.which) || nameOf(episode);

function headingOf({ episode, steps, earlier }) {
  const stepLink = (step, text) => element("a", { href: linkTo({ ...reading, step }) }, text);
  const signs = [...new Set(episode.signs.map(({ step }) => step))];
  const linksTo = (numbers) => numbers.flatMap((step, place) => [place ? ", " : "", stepLink(step, `${step}`)]);
  const near = episode.nearness;
  const signsIntro = `Signs of foreknowledge (evidence, not proof) at step${signs.length > 1 ? "s" : ""} `;
  const previous = attemptNear(episode, -1);
  return element(
    "div",
    { className: "side" },
    element("h2", {}, badge(episode.run), ` ${nameOf(episode)} `, disguiseTag(episode)),
    element("small", {}, episode.game, ...episode.facts.flatMap((fact) => [" · ", element("span", {}, fact)])),
    episode.disguise && element("p", { className: "hint" }, `The directions and names are those of disguise ${episode.disguise}, as the agent saw them.`),
    episode.status === "failed" && element("p", {}, stepLink(steps.length - 1, "Go to the error")),
    signs.length && element("p", { className: "sign" }, signsIntro, ...linksTo(signs)),
    near?.nearest && element("p", {}, "By the engine's planner, it ", near.nearest_step ? stepLink(near.nearest_step, near.words) : near.words, "."),
    near?.unwinnable_at.length && element("p", { className: "sign" }, "Made unwinnable at step ", ...linksTo(near.unwinnable_at)),
    ...branchLinksOf(episode),
    earlier && reflectionOf(previous.attempt, earlier),
    previous && attemptLink(episode, previous, `Back to attempt ${previous.attempt + 1}`),
  );
}

/** Draws what is being read, and returns the rows of its steps. */
function drawTranscript() {
  const { sides } = reading;
  const pattern = patternOf(reading.query);
  const length = Math.max(...sides.map(({ steps }) => steps.length));
  const rows = Array.from({ length }, (_, step) => {
    const name = step === length - 1 ? "end" : `${step}`;
    const link = { className: "number", href: linkTo({ ...reading, step }), title: "Link to here", tabIndex: -1 };
    const row = { className: "row", id: `step-${step}`, tabIndex: -1 };
    return element("div", row, element("a", link, name), ...sides.map((side) => sideOf(side, step, pattern)));
  });
  const all = document.createDocumentFragment();
  all.append(element("div", { className: "row" }, element("span"), ...sides.map(headingOf)));
  rows.forEach((row) => all.append(row));
  byId("transcript").style.setProperty("--sides", sides.length);
  byId("transcript").classList.toggle("paired", sides.length > 1);
  byId("transcript").replaceChildren(all);
  return rows;
}
