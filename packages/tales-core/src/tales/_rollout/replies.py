"""Finds the command in what a model wrote."""

import re

from tales._rollout.extraction import finders
from tales.adapter import Protocol

# Each matches a whole reply, and its last group is what is inside.
_WRAPPERS = [
    re.compile(pattern, re.DOTALL | re.IGNORECASE)
    for pattern in (
        r"```[\w+-]*[ \t]*\r?\n(?=\s*[^\s`])([^`]*)```",
        r"(`{1,3})([^`]*)\1\.?",
        r"(\*{1,3})([^*]+)\1\.?",
        r"(__)((?:(?!__).)+)__\.?",
        r'"([^"]*)"\.?',
        r"'((?:[^']|\b'\b)*)'\.?",
        r"\u201c([^\u201c\u201d]*)\u201d\.?",
        r"\u2018([^\u2018]*)\u2019\.?",
        r"(\${1,2})([^$]+)\1\.?",
        r"\\[(\[](.*)\\[)\]]\.?",
        r"\\(?:boxed|text|texttt|textbf)\{((?:[^{}]|\{[^{}]*\})*)\}\.?",
        r">(.*)",
        r"(?:action|command) ?:(.*)",
        r"\*\*(?:action|command)(?::\*\*|\*\*:)(.*)",
    )
]
_DEEPEST = 12

# The marks of thinking that models use, as the reasoning parsers of vLLM, SGLang and llama.cpp know them.
_NAME = r"(?:\w{1,12}:)?(?:think|thinking|thought|reasoning)"
_START = re.compile(
    rf"<{_NAME}>|\[think\]|◁think▷|<\|(?:start_thinking|begin_of_thought|inner_prefix)\|>|<\|channel>thought"
    r"|(?:<\|start\|>assistant)?<\|channel\|>analysis<\|message\|>",
    re.IGNORECASE,
)
_END = re.compile(
    rf"</{_NAME}>|\[/think\]|◁/think▷|<\|(?:end_thinking|end_of_thought|inner_suffix)\|>|<channel\|>"
    r"|(?:<\|end\|>)?(?:<\|start\|>assistant)?<\|channel\|>final<\|message\|>|assistantfinal"
    r"|\[begin final response\]",
    re.IGNORECASE,
)
_AROUND_ANSWER = re.compile(
    r"<\|(?:(?:START|END)_RESPONSE|(?:begin|end)_of_solution|return|end)\|>|\[END FINAL RESPONSE\]"
)


def parse_command(reply: str, protocol: Protocol = "standard", extract: str | None = None) -> str:
    """Find the command in a model's reply.

    Args:
        reply: What the model wrote.
        protocol: Under `standard`, thinking is removed, and then any quotes, Markdown or `Action:` label
            around the whole of the rest. Nothing is picked out of a longer text. Under `paper`, only white
            space is stripped.
        extract: Where the command is in a longer reply, under either protocol: `tag`, `json` or `line`, each
            with an optional `:NAME`; `regex:PATTERN`; or `auto`, for any usual form that gives just one.

    Returns:
        The command to play. For example, `**open door**` gives `open door`. It is empty if `extract` finds
        none.

    Raises:
        UsageError: `extract` is none of those forms, or its regular expression takes seconds.
    """
    if extract is None and protocol == "paper":
        return reply.strip()
    text = split_thinking(reply)[1].strip()
    if extract is None:
        return _unwrap(text)
    if extract != "auto":
        return next((_unwrap(found[0]) for find in finders(extract) if (found := find(text))), "")
    for find in finders(extract):  # each narrows the text, as one form may hold another
        commands = set(map(_unwrap, find(text)))
        if len(commands) > 1:
            return ""
        text = commands.pop() if commands else text
    command = _unwrap(text)
    return "" if "\n" in command else command


def _unwrap(text: str) -> str:
    command = text.strip()
    for _ in range(_DEEPEST):
        match = next(filter(None, (wrapper.fullmatch(command) for wrapper in _WRAPPERS)), None)
        if match is None:
            break
        command = match.groups()[-1].strip()
    return command


def split_thinking(reply: str) -> tuple[str | None, str]:
    """Separate a model's thinking from the rest of a reply.

    It is in `<think>` tags, or in another model's marks, such as `[THINK]` or gpt-oss's channels.

    Either tag may be missing: a chat template can supply the first, and a token limit can cut the last.

    Returns:
        The thinking, which is `None` if there is no tag, and the rest.
    """
    closed, end, rest = _END.sub("</think>", _START.sub("<think>", reply)).rpartition("</think>")
    answer, start, unclosed = rest.partition("<think>")
    if not (end or start):
        return None, reply
    thoughts = (re.sub("</?think>", "", thought).strip() for thought in (closed, unclosed))
    return "\n".join(filter(None, thoughts)), _AROUND_ANSWER.sub("", answer)
