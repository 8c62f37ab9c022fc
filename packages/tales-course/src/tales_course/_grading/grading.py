"""Play every student's trials, several at a time, and keep what an earlier run finished."""

import sys
import threading
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from tales.errors import TalesError
from tales.files import replacing
from tales_course._model.model import Model
from tales_course._results import Grade, Rules, Trial
from tales_course._sources import fetching, repositories
from tales_course._sources.folders import Submission, find_submission
from tales_course._trial import environments
from tales_course._trial.trial import play_trial

Task = Callable[[], "list[Task]"]


@dataclass
class Grading:
    folder: Path
    rules: Rules
    seeds: list[int]
    model: Model
    echo: Callable[[str], None] | None = None
    install: bool = True
    update: bool = False
    force: str | None = None
    """`failed` or `all`: the stored trials to play again."""
    on_trial: Callable[[Grade, int], None] | None = None
    outputs: tuple[Path, ...] = ()
    kept: list[Trial] = field(default_factory=list)
    _cancel: threading.Event = field(default_factory=threading.Event)

    def run(self, grades: list[Grade], concurrency: int) -> None:
        """Fills in the grades as it goes, so they are good after an interruption too."""
        with ThreadPoolExecutor(concurrency) as pool:
            try:
                pending: set[Future[list[Task]]] = {pool.submit(self._prepare, grade) for grade in grades}
                while pending:
                    done, pending = wait(pending, return_when=FIRST_COMPLETED)
                    pending |= {pool.submit(task) for future in done for task in future.result()}
            finally:
                self._cancel.set()
                pool.shutdown(cancel_futures=True)

    def trial_folder(self, grade: Grade, number: int) -> Path:
        return self.folder / grade.student.key / f"trial-{number}"

    def _prepare(self, grade: Grade) -> list[Task]:
        home = self.folder / grade.student.key
        home.mkdir(exist_ok=True)
        try:
            root, inner = fetching.fetch(grade.student, home, self.update, self._cancel)
            grade.commit = repositories.commit_of(root, self._cancel)
            submission = find_submission(root, inner)
            files = submission.digest(self.outputs)
            todo = [number for number in range(1, grade.planned + 1) if not self._keep(grade, number, files)]
            python = Path(sys.executable)
            if todo and self.install:
                python = environments.python_for(submission, self._cancel)
        except (TalesError, OSError) as error:
            grade.problem = str(error)
            return []
        return [partial(self._play, grade, number, submission, python, files) for number in todo]

    def _keep(self, grade: Grade, number: int, files: str) -> bool:
        try:
            trial = Trial.model_validate_json((self.trial_folder(grade, number) / "result.json").read_bytes())
        except (FileNotFoundError, ValidationError):
            return False
        forced = self.force == "all" or (self.force == "failed" and trial.status != "finished")
        if forced or not trial.stands(files, self.rules):
            return False
        if trial.score is not None and not trial.replayed:
            trial.flags.append("stored by an earlier version, and not checked by replay (-ff plays it again)")
        grade.trials[number] = trial
        self.kept.append(trial)
        return True

    def _play(
        self, grade: Grade, number: int, submission: Submission, python: Path, files: str
    ) -> list[Task]:
        seed, out = self.seeds[number - 1], self.trial_folder(grade, number)
        if self.model.halted:
            grade.trials[number] = Trial(seed=seed, status="ungraded", cause=self.model.halted)
            return []
        out.mkdir(exist_ok=True)
        try:
            trial = play_trial(
                submission, python, seed, self.rules, self.model, out=out, cancel=self._cancel, echo=self.echo
            )
        except (OSError, LookupError, TypeError, AttributeError) as error:  # lost files, or a spoilt log
            cause = f"the trial could not be recorded ({type(error).__name__}: {error})"
            trial = Trial(seed=seed, status="ungraded", cause=cause)
        trial.files = files
        write_whole(out / "result.json", trial.model_dump_json(indent=2))
        grade.trials[number] = trial
        if self.on_trial:
            self.on_trial(grade, number)
        return []


def write_whole(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_bytes(text.encode())
