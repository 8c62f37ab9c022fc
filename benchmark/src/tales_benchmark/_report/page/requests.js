// The whole request of a model call, rebuilt from the stored differences as `EpisodeLog.requests` does.

/** A message holds only its own `rest`, and points to the one whose first `keep` characters it shares. */
function spellOut({ request, observation }, last) {
  let messages = [];
  for (const piece of request) {
    if (Array.isArray(piece)) messages = messages.concat(last.slice(...piece));
    else messages.push({ keep: 0, ...piece, rest: piece.parts.join(observation), before: last[messages.length] });
  }
  return messages;
}

function contentOf(message) {
  const parts = [];
  for (let wanted = Infinity; message && wanted; message = message.before) {
    // Python counts code points, and a string's own slice would not.
    parts.push([...message.rest].slice(0, Math.max(0, wanted - message.keep)).join(""));
    wanted = Math.min(wanted, message.keep);
  }
  return parts.reverse().join("");
}

const messageOf = (reply) => ({ ...reply, role: "assistant", keep: 0, rest: reply.text ?? "" });

/** The call at this index, or else the longest, with its messages and options. Null if an attempt is missing. */
async function requestOf(episode, index) {
  if (!episode) return null;
  const { calls, longest } = await unpack("calls", episode);
  if ((index ??= longest) === null) return null;
  let [last, messages, options, tools, earlier] = [[], [], {}];
  for (const call of calls.slice(0, index + 1)) {
    if (call.from_last_attempt && !(earlier ??= await requestOf(attemptNear(episode, -1)))) return null;
    messages = spellOut(call, call.from_last_attempt ? earlier.messages : last);
    if (call.options) options = call.same_tools ? { ...call.options, tools } : call.options;
    tools = options.tools ?? tools;
    last = call.reply.tool_calls ? [...messages, messageOf(call.reply)] : messages;
  }
  return { call: calls[index], messages, options };
}

function drawMessage(message, title = [message.role, message.tool_call_id].filter(Boolean).join(", result of ")) {
  const calls = (message.tool_calls ?? []).map((call) => marked(`${call.name} ${call.arguments} (${call.id})`, null, "tool"));
  const thinking = message.thinking && marked(message.thinking, null, "note");
  return element("div", { className: "message" }, element("b", {}, title), thinking, marked(contentOf(message), null, "content"), ...calls);
}

function drawRequest({ call: { reply }, messages, options: { tools, ...options } }) {
  const fold = (title, value) => element("details", {}, element("summary", {}, title), marked(JSON.stringify(value, null, 2)));
  const { prompt, cached, cost, estimated } = reply.usage ?? {};
  const facts = [
    counted(messages.length, "message"),
    prompt && counted(prompt, "prompt token"),
    cached && `${cached.toLocaleString("en")} of them cached`,
    cost && `$${cost.toLocaleString("en", { maximumSignificantDigits: 3 })} with the reply`,
    estimated && "estimated",
  ];
  const sent = element("div", { id: "sent" });
  for (const message of messages) sent.append(drawMessage(message));
  return [
    element("p", { className: "hint" }, facts.filter(Boolean).join(" · ")),
    fold("Options", options),
    tools && fold(counted(tools.length, "tool"), tools),
    sent,
    drawMessage(messageOf(reply), reply.finish === "overflow" ? "No reply, as the request did not fit" : "The reply"),
  ];
}

/** Calls count from 1. */
async function showRequest(episode, number) {
  const request = await requestOf(episode, number - 1);
  const parts = request ? drawRequest(request) : ["It builds on an earlier attempt, which this report does not hold."];
  byId("request-heading").textContent = `Request ${number.toLocaleString("en")} of ${nameOf(episode)}`;
  byId("request-body").replaceChildren(...parts.filter(Boolean));
  byId("request").showModal();
  byId("request-body").scrollTop = 0;
}
