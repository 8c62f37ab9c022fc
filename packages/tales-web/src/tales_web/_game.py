"""The game at an address. It is opened by replaying its log, and the page is shown only what is stored."""

import threading
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from tales import registry
from tales.errors import StoreError
from tales.mapping import GameMap
from tales.store import Call, End, EpisodeFile, EpisodeLog, Record, Sink, Step, read_episode
from tales.text import plain
from tales_hosting import EnginePool, Recorder, open_episode, other_setup, replay
from tales_web import _catalogue as catalogue
from tales_web._addresses import Addresses, Entry, NoSuchGame
from tales_web._chart import chart


@dataclass(frozen=True)
class Host:
    """What all the games of a server share."""

    engines: EnginePool
    recorder: Recorder
    addresses: Addresses


class Game(Sink):
    """One request uses it at a time, but an agent's thread may `append` meanwhile."""

    @property
    def busy(self) -> bool:
        """Closing it now would cut something short."""
        return False

    def __init__(self, host: Host, address: str, entry: Entry) -> None:
        self._host, self._address, self.entry = host, address, entry
        self._changed = threading.Condition()
        self.released = threading.Event()
        """Set once it is closed, and nothing more will be stored."""
        self._steps: list[Step] = []
        self._replies: defaultdict[int, list[str]] = defaultdict(list)
        self._end: End | None = None
        self._file = self._open_log()
        past = self._file.past if self._file else None
        self._episode = open_episode(past or entry.game, entry.settings, host.engines)
        try:
            self._map = GameMap(self._episode.session.adapter)
            self._inspection = self._episode.session.inspect()
            self._map.start(self._episode.opening.text, self._inspection)
            if past:
                self._catch_up(past)
        except BaseException:
            self._episode.close()
            raise

    def view(self, after: int | None) -> dict[str, Any]:
        """What a page lacks that has the first `after` steps. With `None` it has nothing yet."""
        with self._changed:
            opening, steps = self._episode.opening, self._steps
            view: dict[str, Any] = {
                "count": len(steps),
                "steps": [self._show(step) for step in steps[after or 0 :]],
                "score": self._score_after(len(steps)),
                "highscore": max([0, *(step.score for step in steps)]),
                **self._state(),
            }
            if after is None:
                view |= self._heading() | {"opening": plain(opening.text), "maxScore": opening.max_score}
            if after is None or after < len(steps):
                carried = self._inspection.inventory
                view |= {"map": chart(self._map), "inventory": carried and list(map(plain, carried))}
            return view

    def append(self, *records: Record) -> None:
        (self._file or self._begin_log()).append(*records)
        for record in records:
            self._follow(record)

    def close(self) -> None:
        self._episode.close()
        self.released.set()

    def _state(self) -> dict[str, Any]:
        raise NotImplementedError

    def _open_log(self) -> EpisodeFile | None:
        if self.entry.log is None:
            return None
        if (log := read_episode(path := self._host.recorder.log_dir / self.entry.log)) is None:
            raise NoSuchGame("This game's log has been moved or deleted. Put it back, or start a new game.")
        return EpisodeFile(path, log.header)

    def _begin_log(self, agent_seed: int | None = None) -> EpisodeFile:
        recorder = self._host.recorder
        file = recorder.begin(self.entry.settings, self._episode, agent_seed)
        entry = self.entry.model_copy(update={"log": file.path.relative_to(recorder.log_dir).as_posix()})
        self._host.addresses.write(self._address, entry)
        self.entry, self._file = entry, file
        return file

    def _catch_up(self, past: EpisodeLog) -> None:
        def follow_last_step(_: object = None) -> None:
            """The map asks the engine where it is, so each step is followed before the next is taken."""
            for step in self._episode.steps[len(self._steps) :]:
                self._follow(step)

        for difference in replay(past, self._episode, follow_last_step):
            cause = other_setup(past, self._episode) or "its log was edited"
            raise StoreError(f"This game can't be reopened, as {cause}: {difference}. Start a new game.")
        follow_last_step()
        for call in past.calls:
            self._follow(call)
        self._end = past.end

    def _follow(self, record: Record) -> None:
        played = isinstance(record, Step) and not record.skipped
        inspection = self._episode.session.inspect() if played else self._inspection
        with self._changed:
            self._inspection, self._end = inspection, record if isinstance(record, End) else None
            if isinstance(record, Call):
                self._replies[record.step] += filter(None, [record.reply.thinking, record.reply.text])
            elif isinstance(record, Step):
                self._steps.append(record)
                if record.restart is not None:
                    self._map.start(record.restart, inspection)
                elif played:
                    self._map.record(record.command, record.text, inspection)

    def _heading(self) -> dict[str, Any]:
        game, settings = self._episode.game, self.entry.settings
        hidden = registry.hiding_option(settings.options) is not None
        return {
            "title": "A game in disguise" if hidden else catalogue.title(game),
            "framework": catalogue.framework_title(game),
            "seed": None if settings.game_seed is None else str(settings.game_seed),
            "agent": settings.label if self.entry.watched else None,
            "limit": settings.nb_steps,
        }

    def _score_after(self, count: int) -> int:
        last = self._steps[count - 1] if count else None
        return last.score if last and last.restart is None else self._episode.opening.score

    def _show(self, step: Step) -> dict[str, Any]:
        replies = (reply.strip() for reply in self._replies.get(step.step, ()))
        return {
            "step": step.step,
            "thoughts": [plain(reply) for reply in replies if reply and reply != step.command.strip()],
            "command": plain(step.command),
            "text": plain(step.text),
            "gain": step.score - self._score_after(step.step - 1),
            "outcome": "won" if step.won else "lost" if step.lost else None,
            "restart": step.restart and plain(step.restart),
        }
