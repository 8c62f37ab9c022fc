"""Play one trial, on a copy of the submission and in processes of its own."""

import json
import re
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from tales.errors import UsageError
from tales.text import read_text
from tales_course._inside import events
from tales_course._model.model import NO_MODEL, Model
from tales_course._model.proxy import Proxy
from tales_course._results import Rules, Trial
from tales_course._sources.folders import Submission
from tales_course._trial import harness
from tales_course._trial.measure import measure
from tales_course._trial.transcript import transcript
from tales_hosting import processes

_MOST_LOG_BYTES = 128 * 2**20
_PYTHON_ERROR = re.compile(r"^[\w.]*(?:Error|Exception)\b.*", re.MULTILINE)


def play_trial(
    submission: Submission,
    python: Path,
    seed: int,
    rules: Rules,
    model: Model,
    *,
    out: Path,
    cancel: threading.Event,
    echo: Callable[[str], None] | None,
) -> Trial:
    """Leaves `transcript.txt`, `output.txt` and `events.jsonl` in `out`."""
    with tempfile.TemporaryDirectory(prefix="tales-trial-", ignore_cleanup_errors=True) as temporary:
        scratch = Path(temporary).resolve()
        log = harness.lay_out(scratch, rules)
        copy = scratch / submission.root.name  # some import their own modules through the folder's name
        folder = submission.copy_to(scratch / "submission" if copy.exists() else copy).folder
        for file in scratch.rglob(".env"):  # `load_dotenv()` reads only UTF-8 with no byte-order mark
            with suppress(UsageError):
                file.write_text(read_text(file), encoding="utf-8")
        arguments = {"game": rules.game, "max_steps": rules.max_steps, "seed": seed, "verbose": rules.verbose}
        started = time.monotonic()
        with Proxy(model, log, rules.max_calls) as proxy:
            watch = _Watch(log, proxy, rules)
            ending = processes.run(
                [python, "-P", "-m", "tales_course._inside.play", json.dumps(arguments)],
                cwd=folder,
                env=harness.environment(scratch, folder, log, rules, proxy),
                watch=watch,
                cancel=cancel,
                echo=echo,
            )
        watch.catch_up()

    trial = measure(watch.events, rules, seed)
    _add_outside_view(trial, ending, watch, proxy)
    trial.seconds, trial.limits = round(time.monotonic() - started, 1), rules.limits
    (out / "transcript.txt").write_text(transcript(watch.events, rules.max_steps), encoding="utf-8")
    (out / "output.txt").write_text(ending.output, encoding="utf-8")
    (out / "events.jsonl").write_text("".join(json.dumps(event) + "\n" for event in watch.events))
    return trial


class _Watch:
    """Says when to stop a trial. Its clock stands still while the teacher's model is thinking."""

    def __init__(self, log: Path, proxy: Proxy, rules: Rules) -> None:
        self.events: list[events.Event] = []
        self._reader, self._proxy, self._rules = events.Reader(log), proxy, rules
        self.too_many_calls = f"it reached the limit of {rules.max_calls} model calls"
        self._commands, self._seconds, self._last = 0, 0.0, time.monotonic()

    @property
    def overran(self) -> bool:
        return self._rules.max_commands is not None and self._commands > self._rules.max_commands

    def catch_up(self) -> None:
        new = self._reader.read()
        self.events += new
        self._commands += sum(event["kind"] == "step" for event in new)

    def __call__(self) -> str | None:
        self.catch_up()
        now = time.monotonic()
        self._seconds += 0 if self._proxy.waiting else now - self._last
        self._last = now
        if self._seconds > self._rules.time_limit:
            return f"it reached the time limit of {self._rules.time_limit:g} seconds"
        if self._reader.size > _MOST_LOG_BYTES:
            return f"its log reached {_MOST_LOG_BYTES >> 20} MiB"
        if self._proxy.overused:
            return self.too_many_calls
        return self._proxy.failure or ("it ignores max_steps" if self.overran else None)


def _add_outside_view(trial: Trial, ending: processes.Exit, watch: _Watch, proxy: Proxy) -> None:
    trial.model_calls, trial.tokens = proxy.calls, proxy.tokens
    if proxy.refusals:
        trial.flags.append(f"the model refused {proxy.refusals} of its requests")
    if trial.status == "crashed" and trial.cause is None:
        trial.cause = f"the agent's process ended with code {ending.code} before run() returned"
    elif trial.status == "crashed" and (trial.cause or "").startswith("mcp_server.py"):
        # The client only knows that the connection closed.
        errors = _PYTHON_ERROR.findall(ending.output)
        trial.cause = f"mcp_server.py: {errors[-1]}" if errors else "mcp_server.py ended before it served"

    lacks_token = not proxy.has_model and trial.status == "crashed" and "HF_TOKEN" in (trial.cause or "")
    if proxy.failure or lacks_token:
        trial.status, trial.cause = "ungraded", proxy.failure or NO_MODEL
        trial.score = trial.highest_score = None
        trial.flags, trial.replayed = [], False
    elif watch.overran and trial.score is not None:  # the grade was fixed long before
        trial.status, trial.cause = "finished", None
    elif (ending.stopped or proxy.overused) and trial.status != "unmeasured":
        trial.status, trial.cause = "stopped", ending.stopped or watch.too_many_calls
    if trial.cause:
        trial.cause = " ".join(trial.cause.encode(errors="replace").decode().split())[:500]
        trial.cause += _advice(trial.cause) if trial.status == "crashed" else ""


def _advice(cause: str) -> str:
    """For errors that may come from where the submission ran, and not from its code."""
    lacking = re.search(r"cannot import name '\w+' from '(\w+)|module '(\w+)[\w.]*' has no attribute", cause)
    if "SyntaxError" in cause or (lacking and (lacking[1] or lacking[2]) in sys.stdlib_module_names):
        version = ".".join(map(str, sys.version_info[:2]))
        return f". The grader runs Python {version}: if this needs a newer one, grade again on it with -f"
    if "ModuleNotFoundError" in cause or "FileNotFoundError" in cause:
        return (
            ". A trial gets only the submission's folder, its requirements and what it imports from beside it"
        )
    return ""
