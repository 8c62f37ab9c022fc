// One game's page, which is a view of its log.
import { letAgentPlay } from "./by-agent.js";
import { letVisitorPlay } from "./by-hand.js";
import { $ } from "./dom.js";
import { earlierGame, linkTo, remember } from "./earlier.js";
import { drawMap, showPlayersRoom } from "./map.js";
import { reporting } from "./messages.js";
import { request } from "./server.js";
import { startGame } from "./starting.js";
import { addSteps, beginTranscript } from "./transcript.js";
import { askWhatToWatch } from "./watch-dialog.js";

/** What the page knows of the game. It sends "change" after each answer of the server. */
class Game extends EventTarget {
  view = null;
  #turn = Promise.resolve();
  #otherTabs;

  constructor(address) {
    super();
    this.address = address;
    this.path = `games/${address}`;
    this.#otherTabs = new BroadcastChannel(address);
    this.#otherTabs.onmessage = () => this.refresh().catch(() => {});
  }

  refresh() {
    return this.#ask("GET", "");
  }

  async post(what, body) {
    await this.#ask("POST", `/${what}`, body);
    this.#otherTabs.postMessage(null);
  }

  /** One request at a time, so that no old answer arrives after a newer one. */
  #ask(method, path, body) {
    const answered = this.#turn.then(async () => {
      const after = this.view ? `?after=${this.view.count}` : "";
      const news = await request(method, this.path + path + after, body);
      if (news.starts > this.view?.starts) return location.reload(); // the agent has had to start again
      this.view = { ...this.view, ...news };
      this.dispatchEvent(new CustomEvent("change", { detail: news }));
    });
    this.#turn = answered.catch(() => {});
    return answered;
  }
}

export async function showGame(address, offer) {
  if (!/^[0-9a-f]{32}$/.test(address)) throw new Error("This is not a whole address of a game. Check the link.");
  const game = new Game(address);
  document.body.classList.add("starting");
  await game.refresh().finally(() => document.body.classList.remove("starting"));

  showHeading(game.view);
  showTools(game, offer);
  for (const part of ["game", "heading", "standing"]) $(part).hidden = false;
  showNews(game, game.view);
  new ResizeObserver(showPlayersRoom).observe($("map"));
  game.addEventListener("change", (event) => showNews(game, event.detail));
  (game.view.agent ? letAgentPlay : letVisitorPlay)(game);
  beginTranscript(game.view);
  game.addEventListener("change", (event) => addSteps(event.detail.steps, game.view));

  // Another device may have played on meanwhile.
  const catchUp = () => game.refresh().catch((error) => ($("problem").textContent = error.message));
  addEventListener("focus", catchUp);
  addEventListener("pageshow", (event) => event.persisted && catchUp());
  document.addEventListener("visibilitychange", () => document.hidden || catchUp());
}

function showHeading({ title, framework, seed, agent, maxScore }) {
  document.title = [title, agent, "TALES"].filter(Boolean).join(" · ");
  $("title").textContent = title;
  $("subtitle").textContent = [agent && `Played by ${agent}`, framework, seed && `seed ${seed}`].filter(Boolean).join(" · ");
  $("max-score").textContent = maxScore || "?";
}

function showTools({ address, view }, offer) {
  const mine = view.agent ? earlierGame(address)?.from : address;
  $("my-game").hidden = !(view.agent && mine);
  $("my-game").href = linkTo(mine);
  $("watch-this").hidden = !offer.agents.length;
  $("watch-this").onclick = () => askWhatToWatch(offer, { like: address }, mine);
  $("again").hidden = !$("my-game").hidden;
  $("again").textContent = view.agent ? "Play it yourself" : "Start again";
  $("again").onclick = reporting(() => startGame({ like: address }));
  $("show-map").onclick = () => $("show-map").setAttribute("aria-expanded", $("game").classList.toggle("with-map"));
}

function showNews({ address, view }, news) {
  if (!news.map) return; // no step was played
  const { title, agent, count, limit, score, highscore, maxScore, inventory } = view;
  $("score").textContent = score;
  const best = highscore > Math.max(score, 0) ? `Best ${highscore} · ` : "";
  $("progress").textContent = `${best}Step ${count}${limit ? ` of ${limit}` : ""}`;
  $("bar").style.setProperty("--share", maxScore ? Math.max(score, 0) / maxScore : 0);
  $("inventory").textContent = inventory;
  drawMap(news.map);
  remember(address, { title, agent, count, highscore, maxScore });
}
