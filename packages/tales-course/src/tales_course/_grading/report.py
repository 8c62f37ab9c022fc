"""Grades as a spreadsheet, as the course's JSON, and as lines for a terminal."""

import io
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from operator import itemgetter
from typing import Any

from tales.text import plain
from tales_course._results import Grade, Rules, Trial
from tales_hosting.redaction import without_login
from tales_hosting.text import write_sheet


def as_csv(grades: list[Grade]) -> str:
    rows = [_row(grade) for grade in grades]
    titles = list(dict.fromkeys(title for row in rows for title in row))
    text = io.StringIO()
    cells: list[list[Any]] = [titles, *([row.get(title) for title in titles] for row in rows)]
    write_sheet(text, ([" ".join(c.split()) if isinstance(c, str) else c for c in row] for row in cells))
    return "\ufeff" + text.getvalue()  # without the mark, Excel garbles accents


def as_json(grades: list[Grade], rules: Rules, seed: int, single: bool) -> dict[str, Any]:
    """With the keys of the course's harness, and more."""
    settings = {"game": rules.game, "num_trials": grades[0].planned, "max_steps": rules.max_steps}
    results = [
        {
            "student_id": grade.student.name,
            **settings,
            "status": grade.status,
            "cause": causes(grade) or None,
            "commit": grade.commit,
            "successful_trials": sum(trial.status == "finished" for trial in grade.trials.values()),
            "summary": grade.summary(),
            "trials": [_trial_json(number, trial) for number, trial in sorted(grade.trials.items())],
        }
        for grade in grades
    ]
    if single:
        return results[0]
    entries = [{"student_id": grade.student.name, **grade.summary()} for grade in grades if grade.scored]
    entries.sort(key=itemgetter("mean_score"), reverse=True)
    leaderboard = [{"rank": rank, **entry} for rank, entry in enumerate(entries, 1)]
    return {**settings, "base_seed": seed, "results": results, "leaderboard": leaderboard}


def describe(trial: Trial) -> str:
    """One line."""
    parts = [] if trial.status == "finished" else [f"{trial.status}: {trial.cause}"]
    if trial.score is not None:
        score = f"score {trial.score} of {trial.max_score} (highest {trial.highest_score})"
        parts.insert(0, f"{score}, moves {trial.moves}, rooms {trial.rooms}")
    return "; ".join([*parts, *trial.flags, *([f"used {_uses([trial])}"] if trial.uses else [])])


def table(grades: list[Grade]) -> str:
    rows = [["student", "scored", "mean", "sd", "min", "max", "highest", "moves", "rooms", "status"]]
    for grade in grades:
        figures = ["-" if value is None else f"{value:g}" for value in grade.summary().values()]
        notes = "; ".join(filter(None, [causes(grade), _flags(grade)]))
        status = grade.status + (f" ({notes if len(notes) < 160 else notes[:157] + '...'})" if notes else "")
        rows.append([grade.student.name, f"{len(grade.scored)}/{grade.planned}", *figures, status])
    rows = [[plain(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:-1], widths[1:-1]), row[-1]])
        for row in rows
    )


def causes(grade: Grade) -> str:
    if grade.problem:
        return grade.problem
    unplayed = grade.planned - len(grade.trials)
    found = _by_trial(grade, lambda trial: [trial.cause] if trial.cause else [])
    return "; ".join(filter(None, [found, f"trials not played yet: {unplayed}" if unplayed else ""]))


def _flags(grade: Grade) -> str:
    return _by_trial(grade, lambda trial: trial.flags)


def _by_trial(grade: Grade, notes: Callable[[Trial], list[str]]) -> str:
    numbers = defaultdict(list)
    for number, trial in sorted(grade.trials.items()):
        for note in notes(trial):
            numbers[note].append(str(number))
    return "; ".join(f"trial {', '.join(found)}: {note}" for note, found in numbers.items())


def _uses(trials: Iterable[Trial]) -> str:
    total = sum((Counter(trial.uses) for trial in trials), Counter[str]())
    return ", ".join(f"{name} x{count}" for name, count in sorted(total.items()))


def _row(grade: Grade) -> dict[str, object]:
    student, trials = grade.student, grade.trials
    ours: dict[str, object] = {
        "status": grade.status,
        **grade.summary(),
        "scored_trials": len(grade.scored),
        **{f"trial_{n}": trials[n].score if n in trials else None for n in range(1, grade.planned + 1)},
        "causes": causes(grade),
        "flags": _flags(grade),
        "uses": _uses(trials.values()),
        "tokens": sum(trial.tokens for trial in trials.values()),
        "source": without_login(str(student.source)),
        "commit": grade.commit,
        "transcripts": student.key if trials else None,
    }
    taken = {"student", *ours}
    theirs = {f"roster {title}" if title in taken else title: cell for title, cell in student.columns.items()}
    return {"student": student.name, **theirs, **ours}


def _trial_json(number: int, trial: Trial) -> dict[str, Any]:
    share = 100 * trial.score / trial.max_score if trial.score is not None and trial.max_score else None
    return {
        "trial_number": number,
        "final_score": trial.score,
        "score_percentage": share and round(share, 2),
        "locations_visited": trial.rooms,
        "game_completed": trial.game_over,
        "error": trial.cause,
        **trial.model_dump(exclude={"score", "rooms", "game_over", "cause", "files", "limits"}),
    }
