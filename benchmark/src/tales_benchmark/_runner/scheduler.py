"""Plays a run's backlog: opens each episode's file, and hands the episode to an executor."""

import logging
import threading
from collections.abc import Callable, Mapping
from contextlib import closing, suppress

from tales.adapter import Instances
from tales.errors import RunStopped, StoreError
from tales.store import End, EpisodeFile, EpisodeLog, Header, Record, Run, RunWriter, Sink, Step
from tales_benchmark._executors.local import Executor, LocalExecutor, Task, WorkerLost
from tales_benchmark._executors.ray.executor import RayExecutor
from tales_benchmark._runner.backlog import Backlog
from tales_benchmark._runner.budget import Budget
from tales_benchmark._runner.concurrency import Concurrency
from tales_benchmark._runner.inherit import inherit
from tales_benchmark._runner.plan import Plan
from tales_benchmark._runner.progress import Display
from tales_benchmark._runner.threads import share_out
from tales_hosting import EnginePool, failure

log = logging.getLogger("tales")

_WORKERS_LOST = 5


class Scheduler:
    def __init__(
        self,
        plan: Plan,
        writer: RunWriter,
        stored: Run,
        located: Mapping[str, Instances],
        backlog: Backlog,
        quiet: bool,
    ) -> None:
        self.plan, self.writer, self.stored, self.located = plan, writer, stored, located
        self.todo = list({h.series: h.model_copy(update={"attempt": 0}) for h, _ in backlog.todo}.values())
        """The first attempt of each agent that has something left to play."""
        self.budget = Budget(plan.options.max_cost, plan.options.max_tokens, backlog.spent)
        self.in_foreground = plan.options.debug or getattr(plan.sample, "interactive", False)
        steps = sum(plan.steps(header) - steps for header, steps in backlog.todo)
        live, learning = not self.in_foreground, plan.settings.learning
        self.display = Display(
            len(backlog.todo), steps, self.budget, quiet=quiet, live=live, learning=learning
        )
        self.concurrency = Concurrency.of(plan, len(self.todo))
        self.engines = EnginePool()
        self.closed = False
        self.on_finished: Callable[[str], object] | None = None
        self._manifest_lock = threading.Lock()

    def play_all(self, on_finished: Callable[[str], object] | None = None) -> BaseException | None:
        """`on_finished` is given the key of each episode that finishes, and must not wait."""
        self.on_finished = on_finished
        with self.engines, closing(self._executor()) as executor, self.display:
            try:
                threads = 0 if self.in_foreground else self.concurrency.most
                share_out(
                    lambda header: self._play(header, executor),
                    self.todo,
                    threads,
                    self.budget,
                    self.display.tell,
                )
            finally:
                self.closed = True  # a thread that was left behind must not write without the lock
        return self.budget.stopped

    def _executor(self) -> Executor:
        options = self.plan.options
        if options.executor == "ray":
            return RayExecutor(self.plan.agent, self.plan.sample, options.ray_address, self.concurrency.most)
        return LocalExecutor(self.plan.agent, self.engines, options.debug)

    def _play(self, header: Header, executor: Executor) -> None:
        try:
            self._play_to_end(header, executor)
        except StoreError as error:  # one bad file is no reason to stop the others
            log.warning(str(error))

    def _play_to_end(self, header: Header, executor: Executor) -> None:
        for _ in range(_WORKERS_LOST):
            earlier, file = self._open_series(header)
            sink = _EpisodeSink(self, file)
            if (end := file.past.end) and end.status == "finished":  # all of it was inherited
                self.display.show(header, end, self.plan.steps(header))
                sink.announce(end)
                return
            source = self.located[header.game].source
            try:
                executor.play(Task(self.plan.settings, file.past, source, earlier, self.plan.attempts), sink)
            except WorkerLost as error:
                log.warning(f"{header.key}: {error} It goes on from its last step.")
                lost = error
            except RunStopped:
                if sink.problem is None:
                    raise
                with suppress(StoreError):  # a file that is whole can still take the reason
                    sink.file.append(failure(sink.problem, {}))
                raise sink.problem from None
            else:
                return
            finally:
                self.concurrency.leave(sink)
        sink.append(failure(lost, self.plan.agent.flags))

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
        if len(self.stored.folders) == 1 and not self.plan.lineage.parents:
            return self.writer.episode(header)
        own, parent = self.stored.episode(header.key), self.plan.lineage.parent_episode(header)
        if own and own.status == "finished":
            parent = None
        if own and self.plan.settings.learning and own.path and self.writer.folder not in own.path.parents:
            here = self.writer.run.episode(header.key)
            if here and here.records != own.records:  # the other shard's later attempts don't follow from it
                with self._manifest_lock:
                    self.writer.supersede([header.key])
        if own and (parent is None or len(own.steps) >= min(len(parent[1].steps), self.plan.steps(header))):
            return self.writer.episode(own.header, own.records)
        if parent is None:
            return self.writer.episode(header)
        run, past = parent
        records = inherit(past, self.plan.settings, self.located[header.game].source, self.engines)
        self._record_parent(run)
        with self._manifest_lock:
            self.writer.supersede([header.key])  # begun before --continue-from was added
        for record in records[-2:]:
            if record.type == "note":
                self.display.show(header, record, 0)
        self.budget.spend(records)
        return self.writer.episode(header.model_copy(update={"parent": run.manifest.id}), records)

    def _record_parent(self, parent: Run) -> None:
        with self._manifest_lock:
            manifest = self.writer.manifest
            if parent.manifest.id not in manifest.parents:
                warnings = list(parent.manifest.warnings)
                if self.plan.lineage.other_prompt(parent):
                    warnings.append(
                        f"The steps inherited from {parent.manifest.id} had another system prompt."
                    )
                    log.warning(warnings[-1])
                update = {"parents": (parent.manifest.id,), "warnings": tuple(warnings)}
                self.writer.save(manifest.merged(manifest.model_copy(update=update)))


class _EpisodeSink(Sink):
    def __init__(self, scheduler: Scheduler, file: EpisodeFile) -> None:
        self._scheduler, self.file = scheduler, file
        self._steps, self._won = len(file.past.steps), file.past.won
        self.problem: StoreError | None = None
        """Why this episode alone has to stop."""

    def append(self, *records: Record) -> None:
        scheduler = self._scheduler
        if scheduler.closed:
            raise RunStopped("The run has stopped.")
        try:
            if isinstance(records[0], Header):  # the next attempt begins
                self.file, self._steps = scheduler.writer.episode(records[0]), 0
            else:
                self.file.append(*records)
        except StoreError as error:
            self.problem = error
            scheduler.budget.spend(records)
            raise
        except RunStopped as error:
            scheduler.budget.stop(error)  # even if the agent swallows it
            raise
        scheduler.budget.spend(records)
        for record in records:
            if isinstance(record, Step):
                self._steps, self._won = self._steps + 1, self._won or record.won
            elif isinstance(record, End):
                self._count_unplayed(record)
            scheduler.display.show(
                self.file.past.header, record, scheduler.plan.steps(self.file.past.header) - self._steps
            )
            self.announce(record)
            if record.type == "call":
                scheduler.concurrency.time_call(record.seconds)
            elif record.type == "step":
                scheduler.concurrency.leave(self, if_crowded=True)

    def _count_unplayed(self, end: End) -> None:
        plan, header = self._scheduler.plan, self.file.past.header
        if end.status == "failed" or (self._won and plan.settings.until_won):
            self._scheduler.display.drop(plan.attempts - header.attempt - 1, plan.steps(header))

    def announce(self, record: Record) -> None:
        if record.type == "end" and record.status == "finished" and self._scheduler.on_finished:
            self._scheduler.on_finished(self.file.past.header.key)

    def check(self) -> None:
        self._scheduler.concurrency.enter(self, self.file.past.header.framework)
        self._scheduler.budget.check()
        try:
            self.file.check()
        except StoreError as error:
            self.problem = error
            raise
