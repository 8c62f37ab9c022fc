"""`tales submission run` and `evaluate`: from their flags to their results."""

import hashlib
import json
import shutil
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from tales.errors import StoreError, Unavailable, UsageError
from tales.settings import cores
from tales.text import plain
from tales_course._grading import report, settings
from tales_course._grading.grading import Grading, write_whole
from tales_course._model.model import Model
from tales_course._model.providers import Provider
from tales_course._results import Grade, Rules, trial_seeds
from tales_course._sources.folders import RESULTS_MARK
from tales_course._sources.repositories import SPACES, looks_like_repository
from tales_course._sources.roster import read_roster
from tales_course._sources.students import Student, one_student, read_class, slug
from tales_hosting.commandline import say
from tales_jericho import STORIES


def list_games() -> int:
    print("\n".join(sorted(STORIES.keys() - settings.MISREAD_GAMES)))
    return 0


def run_once(args: Namespace) -> int:
    grade = Grade(one_student(args.agent), planned=1)
    rules = settings.rules(args, stop_overruns=False)
    provider = settings.provider(args, near=args.agent)
    with _results_folder(args, rules, args.agent, provider) as folder:
        (folder / "tokens.txt").unlink(missing_ok=True)  # each play has the whole budget
        model = Model(provider, folder / "tokens.txt", args.max_tokens)
        grading = Grading(folder, rules, [args.seed], model, _echo, not args.no_install, force="all")
        grading.run([grade], concurrency=1)
    if grade.problem:
        raise UsageError(f"{grade.student.source}: {grade.problem}.")
    print(plain(report.describe(grade.trials[1])))
    say(f"The transcript is {grading.trial_folder(grade, 1) / 'transcript.txt'}")
    return 0 if grade.status == "graded" else 1


def evaluate(args: Namespace) -> int:
    single = bool(args.submission or args.hf_space)
    grades = [Grade(student, args.trials) for student in _students(args)]
    rules = settings.rules(args, stop_overruns=True)
    provider = settings.provider(args, near=args.submission)
    if args.output:
        if args.output.is_dir() or (args.roster and args.output.resolve() == args.roster.resolve()):
            raise UsageError(f"-o would write over {args.output}. Give the name of another file.")
        args.output.parent.mkdir(parents=True, exist_ok=True)

    def progress(grade: Grade, number: int) -> None:
        done = sum(each.planned if each.problem else len(each.trials) for each in grades)
        outcome = report.describe(grade.trials[number])
        say(f"[{done}/{len(grades) * args.trials}] {grade.student.name}, trial {number}: {outcome}")

    source = args.submission or args.submissions_dir or args.roster or args.hf_space
    with _results_folder(args, rules, source, provider) as folder:
        model = Model(provider, folder / "tokens.txt", args.max_tokens)
        grading = Grading(
            folder,
            rules,
            trial_seeds(args.seed, args.trials),
            model,
            echo=_echo if args.verbose else None,
            install=not args.no_install,
            update=args.update or bool(args.hf_space),
            force=args.force,
            on_trial=progress,
            outputs=(args.output.resolve(),) if args.output else (),
        )
        try:
            grading.run(grades, args.concurrency or (1 if args.verbose else cores()))
        finally:
            sheet = report.as_csv(grades)
            document = json.dumps(report.as_json(grades, rules, args.seed, single), indent=2) + "\n"
            write_whole(folder / "grades.csv", sheet)
            write_whole(folder / "grades.json", document)
            if args.output:
                args.output.write_bytes(
                    (sheet if args.output.suffix.lower() == ".csv" else document).encode()
                )
            say(f"The grades are in {folder / 'grades.csv'}, with the transcripts beside it.")

    if single and grades[0].problem:
        raise UsageError(f"{source}: {grades[0].problem}.")
    print(report.table(grades))
    if grading.kept:
        say(f"Trials kept from an earlier run: {len(grading.kept)}. --force-all plays them again.")
    if model.halted:
        say(f"Grading stopped early: {model.halted}")
    if any(grade.status == "ungraded" for grade in grades):
        say("Some trials are ungraded. Fix the cause shown above, and run this again to play them.")
    return 0 if all(grade.status == "graded" for grade in grades) else 1


def _students(args: Namespace) -> list[Student]:
    if args.submission:
        return [one_student(args.submission)]
    if args.submissions_dir:
        students = read_class(args.submissions_dir)
        return [student for student in students if student.source != args.log_dir.resolve()]
    if shutil.which("git") is None:
        raise Unavailable("git is not installed, and the submissions have to be cloned. Install it.")
    if space := args.hf_space:
        return [Student(space, space if looks_like_repository(space) else SPACES + space)]
    return read_roster(args.roster, say)


@contextmanager
def _results_folder(
    args: Namespace, rules: Rules, source: Path | str, provider: Provider | None
) -> Iterator[Path]:
    """One for each class and each choice of what can change a score, locked against a second run."""
    name = source.resolve().name if isinstance(source, Path) else source
    identity = {
        "action": args.action,
        "source": name,
        "game": rules.game,
        "max_steps": rules.max_steps,
        "seed": args.seed,
        "llm": provider and (args.llm or "as each submission asks"),
        "install": not args.no_install,
        "passed_variables": sorted(rules.passed_variables),
    }
    description = json.dumps(identity, indent=2)
    digest = hashlib.sha256(description.encode()).hexdigest()[:8]
    folder = Path(args.log_dir, "submissions", f"{slug(name)}-{rules.game}-{digest}").absolute()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / "lock").acquire(blocking=False)
    except Timeout:
        raise StoreError(f"Another run is using {folder}. Wait for it, or give another --log-dir.") from None
    with lock:
        write_whole(folder / RESULTS_MARK, description + "\n")
        yield folder


def _echo(text: str) -> None:
    print(plain(text), end="", flush=True)
