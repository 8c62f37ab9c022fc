"""The Python that a submission runs on: ours, or a cached environment that adds its needs to ours."""

import hashlib
import json
import shutil
import site
import sys
import sysconfig
import tempfile
import threading
import venv
from concurrent.futures import CancelledError
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout
from packaging.requirements import Requirement

from tales.errors import Unavailable
from tales.settings import offline, writable_cache
from tales_course._sources.folders import Submission
from tales_course._trial import variables
from tales_course._trial.requirements import Installed, Requirements, read_requirements
from tales_hosting import processes

# Submissions import these without listing them, and a pin of theirs may not suit our releases.
_PROVIDED = ("fastmcp", "huggingface-hub", "python-dotenv")
_INSTALL_SECONDS = 1800


def python_for(submission: Submission, cancel: threading.Event) -> Path:
    wanted = read_requirements(submission.folder / "requirements.txt")
    if not wanted.located and all(map(_ours().satisfies, wanted.named)):
        return Path(sys.executable)
    own_files = submission.digest() if wanted.uses_own_files else None
    identity = [wanted.lines, own_files, sys.version, sys.prefix, _ours().versions()]
    digest = hashlib.sha256(json.dumps(identity).encode()).hexdigest()
    home = writable_cache() / "submission-envs" / digest[:16]
    home.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(f"{home}.lock").acquire(cancel_check=cancel.is_set)
    except Timeout:
        raise CancelledError from None
    with lock:
        if not (home / "ready").exists():
            try:
                _build(home, submission, wanted, cancel)
            except BaseException:
                shutil.rmtree(home, ignore_errors=True)
                raise
            (home / "ready").touch()
    return home / "bin" / "python"


def _build(home: Path, submission: Submission, wanted: Requirements, cancel: threading.Event) -> None:
    venv.create(home, clear=True, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(home)}))
    candidates = [*wanted.named, *map(Requirement, _PROVIDED)]
    chosen = [need for need in wanted.named if not _ours().satisfies(need)]
    with tempfile.TemporaryDirectory(prefix="tales-install-") as scratch:
        folder = submission.copy_to(Path(scratch, "submission")).folder  # a build writes in its source
        while True:
            lines = Requirements(chosen, wanted.located, wanted.options).lines
            (folder / "requirements.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
            _install(home / "bin" / "python", folder, cancel)
            # What was installed hides our release of it, which may break something that was satisfied.
            layered = Installed([str(packages), *sys.path])
            broken = [need for need in candidates if need not in chosen and not layered.satisfies(need)]
            if not broken:
                break
            chosen += broken
    # Last, so that the installer never sees our packages, and so can't remove one.
    ours = [*site.getsitepackages(), *([site.getusersitepackages()] if site.ENABLE_USER_SITE else [])]
    (packages / "tales.pth").write_text("".join(f"import site; site.addsitedir({path!a})\n" for path in ours))


def _install(python: Path, folder: Path, cancel: threading.Event) -> None:
    command: list[str | Path]
    if uv := shutil.which("uv"):
        command = [uv, "pip", "install", "--python", python, *(["--offline"] if offline() else [])]
    else:
        command = [sys.executable, "-P", "-m", "pip", "--python", python, "install", "--no-input"]
        command += ["--disable-pip-version-check", *(["--no-index"] if offline() else [])]
    outcome = processes.run(
        [*command, "--quiet", "-r", "requirements.txt"],
        cwd=folder,
        env=variables.for_installer(),
        watch=processes.time_limit(_INSTALL_SECONDS),
        cancel=cancel,
    )
    if outcome.code:
        raise Unavailable(f"requirements.txt can't be installed (--no-install ignores it): {outcome.problem}")


@cache
def _ours() -> Installed:
    return Installed(sys.path)
