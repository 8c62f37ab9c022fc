"""The `--command` of a harness: its words, its placeholders, and what it puts in the run's identity."""

import hashlib
import os
import re
import shlex
import shutil
from itertools import pairwise
from pathlib import Path

from tales.errors import UsageError
from tales_hosting.redaction import scrub

_PLACEHOLDER = re.compile(r"\{(url|prompt|config|api_base)\}")
_PROMPT_ALONE = re.compile(r"([\w-]+=)?\{prompt\}")
_CODE = (".py", ".js", ".mjs", ".ts", ".sh", ".rb", ".md", ".toml", ".yaml", ".yml")


class CommandLine:
    """It is split as a shell would split it, before anything is filled in. No shell ever reads it."""

    def __init__(self, text: str | None, proxied: bool) -> None:
        self.text = text or ""
        try:
            words = shlex.split(self.text)
        except ValueError as error:
            raise UsageError(f"--command can't be split into words: {error}. Check its quotes.") from None
        used = set(_PLACEHOLDER.findall(self.text))
        if not used & {"url", "config"}:
            raise UsageError(
                "Give a --command with {url} or {config}, by which the harness finds the game, "
                "such as --command 'my-agent --mcp {url} {prompt}'."
            )
        if "api_base" in used and not proxied:
            raise UsageError("{api_base} is the address of the run's model. Name that with --llm.")
        if any("{prompt}" in word and not _PROMPT_ALONE.fullmatch(word) for word in words):
            raise UsageError(
                "{prompt} holds the game's text, so it must be an argument of its own, or end one as in "
                """--task={prompt}. For a shell, write: sh -c 'my-agent "$1"' sh {prompt}"""
            )
        # The harness starts in another folder. A bare word may only happen to be the name of a file.
        files = {word for word in words if re.search("[./]", word) and os.path.isfile(word)}
        self.words = [os.path.abspath(word) if word in files else word for word in words]
        self._code = [Path(word) for word in words if word in files and word.endswith(_CODE)]
        pairs = [*pairwise(words), *(word.split("=", 1) for word in words if "=" in word)]
        self.flags = [
            {name.lstrip("-"): value}
            for name, value in pairs
            if name.startswith("-") or f"{name}={value}" in words
            if not _PLACEHOLDER.search(value)
        ]
        """Its own flags and variables, for `scrub` to find the secrets among."""

    @property
    def params(self) -> dict[str, str]:
        """The hash tells apart two commands whose scripts differ, or whose hidden parts do."""
        parts = [os.fsencode(self.text), *(path.read_bytes().replace(b"\r\n", b"\n") for path in self._code)]
        sha256 = hashlib.sha256(b"\0".join(parts)).hexdigest()[:12]
        return {"command": scrub(self.text, {"command": self.flags}), "command_sha256": sha256}

    def require_program(self) -> None:
        if not shutil.which(self.words[0]):
            program = scrub(self.words[0], {"command": self.flags})
            raise UsageError(f"--command begins with {program!r}, which is no program here. Give its path.")

    def filled(self, **values: str) -> list[str]:
        program, *words = self.words
        words = [_PLACEHOLDER.sub(lambda found: values[found[1]].replace("\0", ""), word) for word in words]
        # It is looked for on our PATH, of which the harness gets only a part.
        return [os.path.abspath(path) if (path := shutil.which(program)) else program, *words]
