"""A game that an agent plays on a thread of its own, slowly enough to be followed."""

import logging
import threading
import time
from contextlib import suppress
from functools import partial
from typing import Any

from tales.errors import RunStopped, TalesError
from tales.store import Call, Choice, EpisodeFile, EpisodeLog, Record, RunWriter, Step, find_runs
from tales.text import plain
from tales_hosting import AgentSpec, MemoryLost, agent_build, failure, open_episode, play
from tales_hosting.redaction import scrub
from tales_web._addresses import Entry
from tales_web._game import Game, Host

log = logging.getLogger("tales.web")

UNWATCHED_SECONDS = 120
"""An agent stops when no page has asked for this long. A tab in the background asks once a minute."""
_REOPENED = "The server was restarted, or closed this game when it was idle. Continue goes on from here."


class AgentGame(Game):
    """A stopped agent waits in `check`. Its log has no end, as after Ctrl-C in a run, so it can go on."""

    def __init__(self, host: Host, address: str, entry: Entry) -> None:
        super().__init__(host, address, entry)
        self._agent: AgentSpec | None = None
        """It is set while the agent's thread lives."""
        self._playing = self._closed = False
        self._pace: float | None = None
        self._stepped_at = self._viewed_at = time.monotonic()
        self._asked_at: float | None = None
        self._setback: str | None = None
        self._notice = _REOPENED if entry.log else None
        self._held = self._starts = 0

    @property
    def busy(self) -> bool:
        with self.changed:
            return self._agent is not None and (self._playing or not self._held)

    @property
    def needs_agent(self) -> bool:
        """Whether going on takes a call of `start`."""
        return self._agent is None and not (self.end and self.end.status == "finished")

    def start(self, agent: AgentSpec) -> None:
        """Let a new instance of the agent play from where the log ends."""
        build = agent_build(agent.klass)
        if file := self._open_log(build):
            self._reopen(file)
        else:
            file = self._new_log(agent.seed(0), build)
        with self.changed:
            self._agent, self._playing, self._notice, self.end = agent, True, None, None
        threading.Thread(target=self._run, args=(agent, file), name="tales-watched", daemon=True).start()

    def control(self, playing: bool | None, pace: float | None) -> None:
        with self.changed:
            if playing is not None and self._agent:
                self._playing, self._notice = playing, None
            self._pace = self._pace if pace is None else pace
            self._viewed_at = time.monotonic()
            self.changed.notify_all()

    def view(self, after: int | None) -> dict[str, Any]:
        self._viewed_at = time.monotonic()
        return super().view(after)

    def check(self) -> None:
        """Hold the agent until its next step is due, and for as long as it is stopped."""
        with self.changed:
            while not self._closed:
                now = time.monotonic()
                if self._playing and now > self._viewed_at + UNWATCHED_SECONDS:
                    self._playing, self._notice = False, "Nobody was watching."
                left = self._stepped_at + (self._pace or 0) - now
                if self._playing and left <= 0:
                    return
                self._held += 1
                self.changed.wait(left if self._playing else None)
                self._held -= 1
        raise RunStopped("The game was closed.")

    def waiting(self, setback: str | None = None) -> None:
        with self.changed:
            if setback is None:
                self._asked_at = time.monotonic()
            self._setback = scrub(setback, self._agent.flags) if setback and self._agent else None

    def append(self, *records: Record) -> None:
        super().append(*records)
        if isinstance(records[-1], Step):
            self._stepped_at, self._asked_at = time.monotonic(), None
        elif isinstance(records[-1], Call | Choice):
            self._asked_at = self._setback = None
            self.check()  # what was paid for is stored, but after Stop it is not played

    def finish(self) -> None:
        """Only the agent ends its log."""

    def close(self) -> None:
        """An agent that still waits for its model stores the reply, and then releases the engine itself."""
        with self.changed:
            self._closed = True
            self.changed.notify_all()
            if self._agent is None:
                super().close()

    def _state(self) -> dict[str, Any]:
        end, asked_at = self.end, self._asked_at
        state = "playing" if self._playing else "stopped"
        if end and not self._agent:
            state = "failed" if end.status == "failed" else "resigned" if end.resigned else "over"
        return {
            "state": state,
            "notice": plain(self.without_names((end.error if end else self._notice) or "")),
            "starts": self._starts,
            "pace": self._pace,
            "waited": None if asked_at is None else int(time.monotonic() - asked_at),
            "setback": plain(self._setback or ""),
        }

    def _reopen(self, file: EpisodeFile) -> None:
        fresh = open_episode(file.past, self.entry.settings, self._host.engines)
        self.episode.close()
        self.episode, self.sink = fresh, file

    def _start_again(self, agent: AgentSpec, file: EpisodeFile) -> EpisodeLog:
        """Set the log aside, as a run does, and begin a new one at the same address."""
        (run,) = find_runs([file.path.parents[1]])
        header = file.past.header.model_copy(update={"agent_build": agent_build(agent.klass)})
        self._reopen(file)
        with RunWriter(self._host.recorder.log_dir, run.manifest) as writer:
            writer.supersede([header.key], restarted=True)
            self.sink = file = writer.episode(header, [self.episode.opening])
        with self.changed:
            self._starts += 1
            self.follow_opening()
        return file.past

    def _run(self, agent: AgentSpec, file: EpisodeFile) -> None:
        header = file.past.header
        build = partial(agent.build, self.entry.settings, header.agent_seed, header.game)
        try:
            try:
                play(build, self.episode, file.past, self, self.entry.settings.max_calls)
            except MemoryLost as error:
                log.warning("%s starts its game again. %s", agent.name, error)
                past = self._start_again(agent, file)
                play(build, self.episode, past, self, self.entry.settings.max_calls)
        except BaseException as error:  # an agent may even call sys.exit()
            if not self._closed:
                end = failure(error, agent.flags)
                log.warning("%s stopped: %s", agent.name, end.error)
                self._notice = end.error
                # As in a run, a model that can't be reached is no failure of the episode.
                if not isinstance(error, RunStopped):
                    with suppress(TalesError):
                        self.append(end)
        finally:
            with self.changed:
                self._agent, self._playing, self._asked_at, self._setback = None, False, None, None
                if self._closed:
                    super().close()
