// Asks the server. Every request is safe to send twice, so it is sent until it is answered.
import { $, say } from "./dom.js";

const TIMEOUT_MS = 30_000;
const LONGEST_PAUSE_MS = 2000;
const GATEWAY_ERRORS = [502, 503, 504];

/** The server answered, and said no. */
export class Refusal extends Error {}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export async function request(method, path, body) {
  for (let wait = 250; ; wait = Math.min(2 * wait, LONGEST_PAUSE_MS)) {
    const answer = await attempt(method, path, body).catch(() => null);
    say($("connection"), answer ? "" : "The server is not answering. Nothing is lost: trying again…");
    if (answer?.error) throw new Refusal(answer.error);
    if (answer) return answer;
    await pause(wait);
  }
}

async function attempt(method, path, body) {
  const response = await fetch(`api/${path}`, {
    method,
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    cache: "no-store",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (GATEWAY_ERRORS.includes(response.status)) return null;
  if (response.headers.get("Content-Type") === "application/json") return response.json();
  return { error: `The server failed with status ${response.status}. Its terminal may say why.` };
}
