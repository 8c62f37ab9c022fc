"""Read and append to one episode's file."""

import os
import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import Literal

from pydantic import JsonValue, ValidationError

from tales._game.steps import End, Opening, Step, Summary
from tales._run import lines
from tales._run.records import Call, Header, Message, Note, Record, Usage
from tales._run.requests import spell_out_calls
from tales.errors import RunStopped, StoreError
from tales.files import replacing
from tales.text import first_problem

Status = Literal["finished", "failed", "unfinished"]
BUILD = "agent-build"
"""The kind of the note that says which build of the agent plays from there on."""


class EpisodeNotStored(StoreError, RunStopped):
    """One episode's file takes no more records. That episode stops, and a run's others can go on."""


@dataclass(frozen=True)
class EpisodeLog:
    """What is stored of one episode."""

    header: Header
    records: Sequence[Record] = ()
    """Those after the header, in order."""
    path: Path | None = None
    earlier_request: Callable[[], Sequence[Message]] | None = field(default=None, repr=False, compare=False)
    """Gives the `longest_request` of the attempt before. `Run.episode` sets it."""
    content: bytes = field(default=b"", repr=False, compare=False)
    """The bytes that `read_episode` read it from."""

    @cached_property
    def opening(self) -> Opening | None:
        """How the game began, or `None` if it has not."""
        return next((record for record in self.records if isinstance(record, Opening)), None)

    @cached_property
    def steps(self) -> list[Step]:
        """The commands and their answers, in order."""
        return [record for record in self.records if isinstance(record, Step)]

    @cached_property
    def calls(self) -> list[Call]:
        """The model calls, in order."""
        return [record for record in self.records if isinstance(record, Call)]

    @cached_property
    def notes(self) -> list[Note]:
        """What a reader of the results should know."""
        return [record for record in self.records if isinstance(record, Note) and record.kind != BUILD]

    @property
    def agent_builds(self) -> list[str | None]:
        """The builds of a built-in agent that played it: the header's, then each other one that resumed it.

        `None` stands for one that was not recorded.
        """
        notes = (record for record in self.records if isinstance(record, Note) and record.kind == BUILD)
        return [self.header.agent_build, *(note.message or None for note in notes)]

    @property
    def end(self) -> End | None:
        """The last record, if that ends the episode."""
        return self.records[-1] if self.records and isinstance(self.records[-1], End) else None

    @property
    def status(self) -> Status:
        """`finished`, `failed` or `unfinished`."""
        return self.end.status if self.end else "unfinished"

    @cached_property
    def summary(self) -> Summary:
        """Computed from the steps, whatever the last line claims."""
        return Summary.of(self.opening, self.steps)

    @property
    def won(self) -> bool:
        """Whether the game was won, even with less than the full score."""
        return any(step.won for step in self.steps)

    @cached_property
    def usage(self) -> Usage:
        """The tokens and the cost of all its calls."""
        return Usage.sum(call.reply.usage for call in self.calls)

    def first_edit(self) -> tuple[int, int] | None:
        """Look for a line of its file that is not as it was written.

        Returns:
            The number and the step of the first such line, or `None`.

        Raises:
            StoreError: The file can't be read.
        """
        return lines.first_edited(self.content or lines.read(self.path)) if self.path else None

    def last_check(self) -> str:
        """Identify the file's content.

        Returns:
            The check of its last line, which covers all before it. Empty if it has no file.

        Raises:
            StoreError: The file can't be read.
        """
        return lines.last_check(self.content or lines.read(self.path)) if self.path else ""

    def observation(self, step: int) -> str:
        """Look up what the agent saw before a step.

        Args:
            step: From 1 to one more than the steps that are stored.

        Returns:
            The game's text.

        Raises:
            IndexError: The log does not reach that step.
        """
        if step > 1:
            return self.steps[step - 2].next_observation
        return self.opening.text if self.opening else ""

    def requests(self) -> Iterator[tuple[Call, list[Message], dict[str, JsonValue]]]:
        """Spell out the requests, which are stored as differences.

        Yields:
            Each model call, with the messages and the options that were sent. The next request is built
            from these messages, so copy them before you change them.

        Raises:
            StoreError: A request builds on an earlier attempt, which can't be read.
        """

        def earlier() -> Sequence[Message]:
            if self.earlier_request is None:
                raise StoreError(f"{self.path} builds on the attempt before. Read it through its run.")
            return self.earlier_request()

        return spell_out_calls(self.calls, self.observation, earlier)

    def longest_request(self) -> list[Message]:
        """Find the request that the next attempt's may build on.

        Returns:
            The first of those with the most characters. It is empty if there is no call.
        """
        sent = (messages for _, messages, _ in self.requests())
        return max(sent, key=lambda messages: sum(map(len, map(itemgetter(1), messages))), default=[])


def read_episode(path: Path) -> EpisodeLog | None:
    """Read an episode's file, even while it grows.

    Args:
        path: A `.jsonl` file in a run's `episodes` folder.

    Returns:
        The episode, or `None` if the file is missing or empty.

    Raises:
        StoreError: The file can't be read, is damaged, or has a newer format.
    """
    log = _parse(content := lines.read(path), path)
    return log and replace(log, content=content)


def _parse(content: bytes, path: Path) -> EpisodeLog | None:
    records: list[Record] = []
    steps = 0
    for number, line in lines.whole_lines(content):
        record = lines.decode(line, path, number)
        misplaced = isinstance(record, Header) == bool(records)
        if misplaced or (not isinstance(record, Note) and getattr(record, "step", steps + 1) != steps + 1):
            raise StoreError(
                f"{path}, line {number}, is out of order: a line was removed or added. {lines.REPAIR}"
            )
        steps += isinstance(record, Step)
        records.append(record)
    if not records:
        if content.strip(b"\0 \r\n"):  # a power cut may leave zeros, but never part of a header
            raise StoreError(f"{path} is not an episode's log. Restore it from a copy, or move it away.")
        return None
    assert isinstance(records[0], Header)
    return EpisodeLog(records[0], records[1:], path)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """A run that can't store a reply must not pay for another."""
    try:
        yield
    except OSError as error:
        raise RunStopped(
            f"Can't write {path}: {error.strerror or error}. Make room or choose another --log-dir."
        ) from error


class Sink:
    """Where an episode's records go. This base class drops them, and never stops the episode."""

    def append(self, *records: Record) -> None:
        """Store records, and return once they are stored.

        Args:
            *records: The episode's next lines, in order.

        Raises:
            RunStopped: They can't be stored, so the episode must not go on.
        """

    def check(self) -> None:
        """Ask whether the episode may go on. It is called before each step and each model call.

        Raises:
            RunStopped: Nothing more may be spent.
        """

    def waiting(self, setback: str | None = None) -> None:
        """Hear that a model call is under way. Nothing of this is stored.

        Args:
            setback: Why it is being tried again, or `None` as it begins.
        """


class EpisodeFile(Sink):
    """A `Sink` that appends to an episode's file. Get one from `RunWriter.episode` or `Recorder.begin`.

    If another program deletes or changes the file, `append` and `check` raise an error that is both a
    `RunStopped` and a `StoreError`, and leave the file alone. So does a record too large to be read back.
    """

    def __init__(self, path: Path, header: Header, records: Sequence[Record] = ()) -> None:
        self.path = path
        """Where the file is."""
        content = lines.read(path)
        past = _parse(content, path)
        self.past = past or EpisodeLog(header, records, path)
        """What the file held when it was opened."""
        note = Note(step=len(self.past.steps) + 1, kind=BUILD, message=header.agent_build or "")
        self._first = [note] if header.agent_build != self.past.agent_builds[-1] else []
        with writing(path):
            if past is None:
                content, self._check = self._encode([header, *records], "")
                with replacing(path) as draft:
                    draft.write_bytes(content)
            else:
                content, self._check = self._repair_tail(content), lines.last_check(content)
        self._crc, self._seen = zlib.crc32(content), self._stat()
        self._lock = threading.RLock()

    def append(self, *records: Record) -> None:
        """Add records to the file, as `Sink.append` says."""
        with self._lock, writing(self.path):
            self.check()
            content, check = self._encode([*self._first, *records], self._check)
            paid_for = any(isinstance(record, Call) for record in records)
            lines.append(self.path, content, through_power_cuts=paid_for)
            self._first = []
            self._check, self._crc, self._seen = check, zlib.crc32(content, self._crc), self._stat()

    def check(self) -> None:
        """Raise `RunStopped` if the file is no longer as it was written."""
        with self._lock:
            if (now := self._stat()) and now == self._seen:
                return
            with suppress(StoreError):
                if zlib.crc32(lines.read(self.path)) == self._crc:  # a backup tool may only have touched it
                    self._seen = now
                    return
        raise EpisodeNotStored(
            f"{self.path} was {'changed' if now else 'deleted'} while its episode was being played, "
            "so that episode has stopped."
        )

    def _stat(self) -> tuple[int, int, int] | None:
        try:
            stat = os.stat(self.path)
        except OSError:
            return None
        return stat.st_ino, stat.st_size, stat.st_mtime_ns

    def _encode(self, records: Sequence[Record], check: str) -> tuple[bytes, str]:
        content = []
        for record in records:
            try:
                line, check = lines.encode(record, check)
            except ValueError as error:
                why = first_problem(error) if isinstance(error, ValidationError) else error
                raise EpisodeNotStored(f"A {record.type} can't be stored in {self.path}: {why}.") from None
            content.append(line)
        return b"".join(content), check

    def _repair_tail(self, content: bytes) -> bytes:
        whole = content[: lines.whole_length(content)]
        ending = b"" if whole.endswith(b"\n") else b"\n"
        with self.path.open("r+b") as file:
            file.truncate(file.seek(len(whole)))
            file.write(ending)
        return whole + ending
