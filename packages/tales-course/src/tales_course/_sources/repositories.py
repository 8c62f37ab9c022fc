"""Clone what a roster names, with no prompt and no way for its text to become an option."""

import os
import re
import shutil
import threading
from pathlib import Path
from urllib.parse import unquote

from tales.errors import Unavailable, UsageError
from tales.settings import offline
from tales_hosting import processes
from tales_hosting.redaction import without_login

SPACES = "https://huggingface.co/spaces/"

_URL = re.compile(r"(?:https?|ssh|git)://(?:[^\s/@-][^\s/@]*@)?[\w\[][^\s/@,;|]*/[^\s,;|]+|file:///[^,;|\t]+")
_SCP = re.compile(r"\w[\w.-]*@\w[\w.-]*:[\w~/][^\s,;|]*")
_NO_SCHEME = re.compile(r"(?:www\.)?(?:github\.com|gitlab\.com|huggingface\.co|hf\.co)/[^\s,;|]+")
_PAGE = re.compile(r"(https?://[^/]+/.+?/.+?)/(?:-/)?(tree|blob|commit)/([^/]+)/?(.*)")
_REF = re.compile(r"\w[\w./+-]*")
_CLONE_SECONDS = 600


def looks_like_repository(text: str) -> bool:
    return any(form.fullmatch(text.strip("<>")) for form in (_URL, _SCP, _NO_SCHEME))


def parse(source: str) -> tuple[str, str | None, Path]:
    """The URL to clone, and the ref and the folder that the address of a web page also names."""
    if not source:
        raise UsageError("the roster gives no repository")
    if os.path.isabs(source):
        return source, None, Path()
    if not looks_like_repository(source):
        raise UsageError(
            f"{without_login(source)!r} is not a git URL: give one such as https://host/user/repo"
        )
    url = f"https://{source}" if _NO_SCHEME.fullmatch(source) else source
    if url.startswith("http"):
        url = re.split("[?#]", url)[0].rstrip("/")
    if page := _PAGE.fullmatch(url):
        inner = Path(unquote(page[4]))
        return page[1], unquote(page[3]), inner.parent if page[2] == "blob" else inner
    return url, None, Path()


def clone(url: str, ref: str | None, target: Path, cancel: threading.Event) -> None:
    """Replaces `target` only once the new clone is whole."""
    if ref and not _REF.fullmatch(ref):
        raise UsageError(f"{ref!r} is not a commit, a branch or a tag")
    if offline() and not url.startswith(("/", "file:")):
        raise Unavailable("TALES_OFFLINE is set, so it was not cloned")
    partial = target.with_name(f"{target.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    try:
        extent = "--no-checkout" if ref else "--depth=1"
        _git(["clone", "--quiet", extent, "--", url, str(partial)], target.parent, cancel)
        if ref:
            _git(["checkout", "--quiet", ref, "--"], partial, cancel)
        if commit_of(partial, cancel) is None:
            raise Unavailable("the repository has no commit on its default branch")
        shutil.rmtree(target, ignore_errors=True)
        partial.rename(target)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def commit_of(folder: Path, cancel: threading.Event) -> str | None:
    if not (folder / ".git").exists():
        return None
    try:
        return _git(["--git-dir=.git", "rev-parse", "--verify", "HEAD"], folder, cancel).split()[-1]
    except Unavailable:
        return None


def _git(arguments: list[str], folder: Path, cancel: threading.Event) -> str:
    # The teacher's credential helpers and SSH keys still work.
    quiet = {
        "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file",
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_ASKPASS": "",
        "SSH_ASKPASS_REQUIRE": "never",
        "GCM_INTERACTIVE": "never",
    }
    of_another_repository = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    inherited = {name: value for name, value in os.environ.items() if name not in of_another_repository}
    watch = processes.time_limit(_CLONE_SECONDS)
    outcome = processes.run(
        ["git", *arguments], cwd=folder, env=inherited | quiet, watch=watch, cancel=cancel
    )
    if outcome.code:
        if "prompts disabled" in outcome.output:
            raise Unavailable("the repository is private or missing, and git has no credentials for it")
        raise Unavailable(f"git {arguments[0]} failed: {without_login(outcome.problem)}")
    return outcome.output
