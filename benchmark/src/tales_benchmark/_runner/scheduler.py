"""Plays a run's backlog: opens each episode's file, and hands the episode to an executor."""

import logging
import threading
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from operator import methodcaller

from tales.adapter import Instances
from tales.errors import RunStopped, StoreError
from tales.store import EpisodeFile, EpisodeLog, Header, Record, Run, RunWriter, Sink, read_episode
from tales_benchmark._executors.local import Executor, LocalExecutor, Task, WorkerLost
from tales_benchmark._executors.ray.executor import RayExecutor
from tales_benchmark._observer import Observers
from tales_benchmark._runner.backlog import later_attempts
from tales_benchmark._runner.branch import handed_over
from tales_benchmark._runner.inherit import inherit
from tales_benchmark._runner.plan import Plan
from tales_benchmark._runner.threads import share_out
from tales_hosting import EnginePool, MemoryLost, agent_build, can_resume, failure

log = logging.getLogger("tales")

_WORKERS_LOST = 5


class Scheduler:
    def __init__(
        self,
        plan: Plan,
        writer: RunWriter,
        stored: Run,
        located: Mapping[str, Instances],
        observers: Observers,
    ) -> None:
        self.plan, self.writer, self.stored, self.located = plan, writer, stored, located
        self.observers = observers
        self.engines = EnginePool()
        self.closed = False
        self._manifest_lock = threading.Lock()
        self._restarted: set[str] = set()
        """The series that take nothing over from another shard or a parent, as that has been tried."""

    def play_all(self, todo: Sequence[Header], at_once: int, *, in_foreground: bool) -> None:
        firsts = list({header.series: header.model_copy(update={"attempt": 0}) for header in todo}.values())
        with self.engines, closing(self._executor(at_once)) as executor:
            try:
                share_out(
                    partial(self._play, executor), firsts, 0 if in_foreground else at_once, self.observers
                )
            finally:
                self.closed = True  # a thread that was left behind must not write without the lock

    def announce(self, header: Header, records: Sequence[Record]) -> None:
        for record in records:
            self.observers.tell(methodcaller("on_record", header, record))

    def _executor(self, at_once: int) -> Executor:
        options = self.plan.options
        if options.executor == "ray":
            return RayExecutor(self.plan.agent, self.plan.sample, options.ray_address, at_once)
        return LocalExecutor(self.plan.agent, self.engines, options.debug)

    def _play(self, executor: Executor, first: Header) -> None:
        try:
            self._play_to_end(executor, first)
        except StoreError as error:  # one bad file is no reason to stop the others
            log.warning(str(error))

    def _start_again(self, first: Header, last: EpisodeFile, reason: MemoryLost) -> None:
        keys = [first.key, *later_attempts(self.writer.run.keys(), {first.series: 0})]
        with self._manifest_lock:
            if self.closed:
                raise RunStopped("The run has stopped.")
            if not last.past.records:  # the attempt that it was about to begin
                last.path.unlink()
            attic = self.writer.supersede(keys, restarted=True)
            self._restarted.add(first.series)
        log.warning(f"{first.key} starts again. {reason} What it had played is now in {attic}.")

    def _play_to_end(self, executor: Executor, first: Header) -> None:
        lost = 0
        while True:
            earlier, file = self._open_series(first)
            if file.past.status == "finished":  # all of it was inherited
                return None
            sink, source = _EpisodeSink(self, file), self.located[first.game].source
            try:
                executor.play(Task(self.plan.settings, file.past, source, earlier, self.plan.attempts), sink)
            except WorkerLost as error:
                log.warning(f"{first.key}: {error} Another takes over.")
                if (lost := lost + 1) == _WORKERS_LOST:
                    return sink.append(failure(error, self.plan.agent.flags))
            except MemoryLost as error:
                inherited = file.past.header.inherited
                played = file.past.steps[inherited:] if inherited else file.past.records
                if not (earlier or played):  # it is not about this log, so a new one is no cure
                    raise
                self._start_again(first, file, error)
            except RunStopped:
                if sink.problem is None:
                    raise
                with suppress(StoreError):  # a file that is whole can still take the reason
                    sink.file.append(failure(sink.problem, {}))
                raise sink.problem from None
            else:
                return None
            finally:
                self.observers.tell(methodcaller("on_agent_exit", sink.file.past.header))

    def _open_series(self, first: Header) -> tuple[list[EpisodeLog], EpisodeFile]:
        """An agent's finished attempts, and the file of its next or its last one."""
        earlier, file = [], self._open(first)
        for attempt in range(1, self.plan.attempts):
            if file.past.status != "finished" or (self.plan.settings.until_won and file.past.won):
                break
            earlier.append(file.past)
            file = self._open(first.model_copy(update={"attempt": attempt}))
        return earlier, file

    def _open(self, header: Header) -> EpisodeFile:
        """The episode's file. A new one starts with what another shard or a parent has of it."""
        alone = len(self.stored.folders) == 1 and not self.plan.lineage.parents
        if alone:
            return self.writer.episode(header)
        own = None if header.series in self._restarted else self.stored.episode(header.key)
        if not (own and own.status == "finished") and (file := self._inherit(header, own)):
            return file
        if own and own.path and self.writer.folder not in own.path.parents:
            self._take_over(own)
        return self.writer.episode(header)

    def _take_over(self, theirs: EpisodeLog) -> None:
        """Copy an episode from a shard that has got further. Going on from our own file would fork it."""
        if (ours := self.writer.run.episode(theirs.header.key)) and ours.path:
            with self._manifest_lock:
                if ours.records == theirs.records[: len(ours.records)]:
                    ours.path.unlink()  # the copy holds all of it
                else:
                    self.writer.supersede([ours.header.key], restarted=True)
        self.writer.episode(theirs.header, theirs.records)

    def _inherit(self, header: Header, own: EpisodeLog | None) -> EpisodeFile | None:
        """A new file with a parent's steps, if those are more than the episode's own."""
        if (parent := self.plan.lineage.parent_episode(header)) is None:
            return None
        run, past = parent
        again, recalls = (
            header.series in self._restarted or self._tried_a_parent(header),
            can_resume(self.plan.sample),
        )
        if inherited := past.header.inherited:  # a branch never starts from before its step
            past = handed_over(past, inherited) if again or not recalls else past
        elif again:
            return None
        if own and len(own.steps) >= min(len(past.steps), self.plan.steps(header)):
            return None
        records = inherit(past, self.plan.settings, self.located[header.game].source, self.engines)
        if records[-1].type != "end" and not (recalls or inherited):
            log.warning(f"{header.key} is played from the start: the agent can't recall a parent's steps.")
            return None
        with self._manifest_lock:
            if (
                manifest := self.plan.lineage.with_parent(self.writer.manifest, run, records)
            ) != self.writer.manifest:
                self.writer.save(manifest)
            self.writer.supersede([header.key], restarted=True)  # begun before --continue-from was added
        inherited = min(inherited, sum(record.type == "step" for record in records))
        header = header.model_copy(update={"parent": run.manifest.id, "inherited": inherited})
        file = self.writer.episode(header, records)
        self.announce(file.past.header, records)
        return file

    def _tried_a_parent(self, header: Header) -> bool:
        paths = (path for path in self.stored.superseded(restarted=True) if path.stem == header.key)
        return any(past and past.header.parent for past in map(read_episode, paths))


class _EpisodeSink(Sink):
    def __init__(self, scheduler: Scheduler, file: EpisodeFile) -> None:
        self._scheduler, self.file = scheduler, file
        self.problem: StoreError | None = None
        """Why this episode alone has to stop."""

    def append(self, *records: Record) -> None:
        scheduler = self._scheduler
        if scheduler.closed:
            raise RunStopped("The run has stopped.")
        try:
            if isinstance(records[0], Header):  # the next attempt begins
                build = {"agent_build": agent_build(scheduler.plan.agent.klass)}
                self.file = scheduler.writer.episode(records[0].model_copy(update=build))
                return
            self.file.append(*records)
        except StoreError as error:
            self.problem = error
            scheduler.announce(self.file.past.header, [paid for paid in records if paid.type == "call"])
            raise
        except RunStopped as error:
            scheduler.observers.stop(error)  # even if the agent swallows it
            raise
        scheduler.announce(self.file.past.header, records)

    def check(self) -> None:
        self._scheduler.observers.check(self.file.past.header)
        try:
            self.file.check()
        except StoreError as error:
            self.problem = error
            raise
