"""What the player carries, in the game's own words."""

import re

_BEGINS = re.compile(
    r"(You|I|Grunk|Right now you)\b[^.!?,]{0,20}\b(got|carrying|holding|wearing|empty.\w+)\b"
    r"|(You|I|Grunk) have\b(?! (to|been|died)\b)|Held\b|.{0,40}:$"
)
_GOES_ON = re.compile(r"\s+\S|.*:$|Inside|(In t|T)he pockets|You (have \$|are (wearing|holding))")


def listed(answer: str) -> str:
    """The list in an answer to `inventory`, or "". What follows it is of a turn that has not been played."""
    lines = [line.rstrip() for line in answer.strip().split("\n")]
    if not _BEGINS.match(lines[0]):
        return ""
    kept: list[str] = []
    in_list = False
    for line in lines:
        if line and kept and not (in_list or _GOES_ON.match(line)):
            break
        kept += [line] if line else []
        # A list that is not indented runs to the end of its paragraph.
        in_list = kept[-1].endswith(":") or (in_list and line[:1].strip() != "")
    return "\n".join(kept)
