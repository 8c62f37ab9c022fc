"""The commands that the checks play: ordinary ones, and ones that may break an engine."""

import random

from tales._game.session import MAX_COMMAND_LENGTH, clean_command

ORDINARY = ("look", "inventory", "north", "wait", "take all", "xyzzy", "south")

_BAD = (
    *("", " ", ".", ",", '"', "'", "?", "-1", "0", "9" * 30),
    # `restore` comes first, so that a second pass would find a save that outlived the first.
    *("restore", "undo", "again", "save", "script", "restart", "reset task", "quit", "no", "help", "q"),
    *("\\boxed{north}", "look \\U", "%s %n {0} $HOME", "look\nlook", "a\x00b\x0e\x1b[2J", "\ud800"),
    *("OPEN DOOR THEN GO NORTH", "take", "take take", "put it in it", "look. look", "go \u202enorth"),
    *("x" * MAX_COMMAND_LENGTH, "\U0001f409" * MAX_COMMAND_LENGTH, "a" + "\u00e9" * 200, "door, " * 150),
)
# ASCII, the rest of Latin, the first plane and all the planes, so that each is met often.
_LAST_CODES = (0x7F, 0x24F, 0xFFFF, 0x10FFFF)
_ARBITRARY = 60


def bad_commands() -> list[str]:
    """Always the same, and cleaned as every command is before a game gets it."""
    draw = random.Random(0)

    def arbitrary() -> str:
        last, length = draw.choice(_LAST_CODES), draw.choice((1, 3, 12, 80))
        verb = draw.choice(("", "", "take ", "go "))
        return verb + "".join(chr(draw.randint(0, last)) for _ in range(length))

    return [clean_command(command) for command in (*_BAD, *(arbitrary() for _ in range(_ARBITRARY)))]
