"""The game at an address. It is opened by replaying its log, and the page is shown only what is stored."""

import threading
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from tales.adapter import Inspection
from tales.errors import StoreError
from tales.store import Call, EpisodeFile, EpisodeLog, Record, Step, read_episode
from tales.text import plain
from tales_hosting import EnginePool, Recorder, open_episode, other_setup, replay
from tales_hosting.served_game import ServedGame
from tales_web import _catalogue as catalogue
from tales_web._addresses import Addresses, Entry, NoSuchGame
from tales_web._chart import chart


@dataclass(frozen=True)
class Host:
    """What all the games of a server share."""

    engines: EnginePool
    recorder: Recorder
    addresses: Addresses


def _carried(seen: Inspection) -> str:
    if seen.inventory_text is not None:
        return seen.inventory_text or "The game does not tell just now."
    return "This game does not tell." if seen.inventory is None else "\n".join(seen.inventory) or "Nothing."


class Game(ServedGame):
    def __init__(self, host: Host, address: str, entry: Entry) -> None:
        self._host, self._address, self.entry = host, address, entry
        self.released = threading.Event()
        """Set once it is closed, and nothing more will be stored."""
        file = self._open_log()
        episode = open_episode(file.past if file else entry.game, entry.settings, host.engines)
        super().__init__(episode, self._new_log)
        self.sink = file
        try:
            if file:
                self._catch_up(file.past)
        except BaseException:
            episode.close()
            raise

    @property
    def spare(self) -> bool:
        """Closing it loses nothing, since it is opened again by replay."""
        return True

    def view(self, after: int | None) -> dict[str, Any]:
        """What a page lacks that has the first `after` steps. With `None` it has nothing yet."""
        with self.changed:
            opening, steps = self.episode.opening, self.steps
            view: dict[str, Any] = {
                "count": len(steps),
                "steps": [self._show(step) for step in steps[after or 0 :]],
                "score": self._score_after(len(steps)),
                "highscore": self._highscore,
                **self._state(),
            }
            if after is None:
                view |= self._heading() | {"opening": plain(opening.text), "maxScore": opening.max_score}
                view["firstRoom"] = plain(next(iter(self.map.rooms.values())).name or "")
            if after is None or after < len(steps):
                view |= {"map": chart(self.map), "inventory": plain(_carried(self.inspection))}
            return view

    def follow_opening(self) -> None:
        self._replies: defaultdict[int, list[str]] = defaultdict(list)
        self._highscore = 0
        super().follow_opening()

    def follow(self, record: Record) -> None:
        with self.changed:
            if isinstance(record, Call):
                self._replies[record.step] += filter(None, [record.reply.thinking, record.reply.text])
            elif isinstance(record, Step):
                self._highscore = max(self._highscore, record.score)
        super().follow(record)

    def close(self) -> None:
        super().close()
        self.released.set()

    def _state(self) -> dict[str, Any]:
        raise NotImplementedError

    def _open_log(self, build: str | None = None) -> EpisodeFile | None:
        if self.entry.log is None:
            return None
        if (log := read_episode(path := self._host.recorder.log_dir / self.entry.log)) is None:
            raise NoSuchGame("This game's log has been moved or deleted. Put it back, or start a new game.")
        return EpisodeFile(path, log.header.model_copy(update={"agent_build": build}))

    def _new_log(self, agent_seed: int | None = None, build: str | None = None) -> EpisodeFile:
        recorder = self._host.recorder
        # An agent's code or model may be another after a restart, so its games then begin a new run.
        origin = None if self.entry.watched else self._host.addresses.origin()
        file = recorder.begin(self.entry.settings, self.episode, agent_seed, build, origin)
        entry = self.entry.model_copy(update={"log": file.path.relative_to(recorder.log_dir).as_posix()})
        self._host.addresses.write(self._address, entry)
        self.entry, self.sink = entry, file
        return file

    def _catch_up(self, past: EpisodeLog) -> None:
        def follow_last_step(_: object = None) -> None:
            """The map asks the engine where it is, so each step is followed before the next is taken."""
            for step in self.episode.steps[len(self.steps) :]:
                self.follow(step)

        for difference in replay(past, self.episode, follow_last_step):
            cause = other_setup(past, self.episode) or "its log was edited"
            raise StoreError(f"This game can't be reopened, as {cause}: {difference}. Start a new game.")
        follow_last_step()
        for call in past.calls:
            self.follow(call)
        self.end = past.end

    def _heading(self) -> dict[str, Any]:
        game, settings = self.episode.game, self.entry.settings
        return {
            "title": catalogue.title(game) if self.episode.shown_name == game else "A game in disguise",
            "framework": catalogue.framework_title(game),
            "seed": None if settings.game_seed is None else str(settings.game_seed),
            "agent": settings.label if self.entry.watched else None,
            "limit": settings.nb_steps,
        }

    def _score_after(self, count: int) -> int:
        last = self.steps[count - 1] if count else None
        return last.score if last and last.restart is None else self.episode.opening.score

    def _show(self, step: Step) -> dict[str, Any]:
        replies = (reply.strip() for reply in self._replies.get(step.step, ()))
        return {
            "step": step.step,
            "thoughts": [plain(reply) for reply in replies if reply and reply != step.command.strip()],
            "command": plain(step.command),
            "text": plain(step.text),
            "gain": step.score - self._score_after(step.step - 1),
            "outcome": "won" if step.won else "lost" if step.lost else "ended" if step.ended else None,
            "restart": step.restart and plain(step.restart),
        }
