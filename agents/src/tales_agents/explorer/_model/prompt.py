"""What the model is told. Each prompt stands alone, so its size does not grow with the steps."""

from collections.abc import Callable, Iterable, Sequence

from tales.adapter import Protocol
from tales_agents.explorer._memory.memory import Memory
from tales_agents.explorer._memory.steps import StepRecord

RECENT_STEPS = 5

SYSTEM_PROMPT = """\
You are playing a text adventure. Score as many points as you can: explore, pick things up and solve puzzles.
The game takes short commands, such as "north", "take lamp" or "unlock door with key".

Reply with one JSON object, and nothing else:
{"thought": "one or two sentences on what to do next",
 "status": "success, failure or unknown: how the last action went",
 "directions": ["each way out of this room, as a command"],
 "tool": "play_action",
 "arguments": {"action": "one command"}}

Only play_action costs a step. These tools take the arguments {}: \
memory (a longer history), get_map (the whole map), location, inventory, objects_here, valid_actions.
Do not repeat a command that has failed in this room."""
"""The explorer's system prompt, which asks for the reply that `parse_reply` reads."""

PROPOSAL_PROMPT = """\
You are playing a text adventure. List up to ten short commands that the game would probably accept in the \
situation that you are shown, such as "north", "take lamp" or "open door". Use only things and ways out that \
the text mentions. Reply with a JSON list of strings, and nothing else."""

_MAP_LINES = 60


def build_prompt(memory: Memory, protocol: Protocol = "standard") -> str:
    """Write the user message for the next step, to be sent after `SYSTEM_PROMPT`.

    Args:
        memory: What is known of the game.
        protocol: Under `standard`, the game's opening comes first, as it may state the task.

    Returns:
        The observation, room, score, inventory, nearby map, last steps and tried commands, under headings.
    """
    view, notes = memory.view, memory.here
    sections = {
        "Observation": _observation(memory),
        "Room": _location(memory),
        "Score": f"{view.score}, after {view.moves} moves",
        "Inventory": _inventory(memory),
        "Objects here": _objects(memory),
        "Map": _nearby_map(memory),
        "Route to the nearest untried exit": _listed(memory.map.route_to_untried() or ()),
        "Valid actions" if view.valid else "Actions that may work": _actions(memory),
        "Last actions": _steps(memory.history[-RECENT_STEPS:]),
        "Tried here": _listed(name for name, count in notes.tried.items() if count),
        "Failed here": _listed(sorted(notes.failed)),
        "Failed everywhere": _listed(memory.lessons.dropped),
        "Ended the game here": _listed(sorted(notes.fatal)),
    }
    if memory.last and memory.last.stalled:
        sections["Warning"] = (
            "Nothing new has happened for several steps. Try something else, or go elsewhere."
        )
    return _opening(memory, protocol) + "\n\n".join(f"{name}:\n{text}" for name, text in sections.items())


def build_proposal_prompt(memory: Memory, protocol: Protocol) -> str:
    return f"{_opening(memory, protocol)}{_observation(memory)}\n\nInventory: {_inventory(memory)}"


def _opening(memory: Memory, protocol: Protocol) -> str:
    shown = protocol == "paper" or memory.view.text == memory.opening
    return "" if shown else f"Opening:\n{memory.opening.strip()}\n\n"


def _observation(memory: Memory) -> str:
    view = memory.view
    if view.restart is None:
        return view.text.strip()
    return f"{view.text.strip()}\n\nThe game has ended, and starts again.\n\n{view.restart.strip()}"


def _location(memory: Memory) -> str:
    return memory.map.label(memory.room) + " (dark)" * memory.room.dark


def _inventory(memory: Memory) -> str:
    if memory.view.inspection and memory.view.inspection.inventory is not None:
        return _listed(memory.inventory)
    return f"not known; picked up so far: {_listed(memory.life.taken)}"


def _objects(memory: Memory) -> str:
    objects = memory.view.inspection.objects_here if memory.view.inspection else None
    return "not known; see the text" if objects is None else _listed(objects)


def _actions(memory: Memory) -> str:
    return _listed(memory.view.valid or memory.here.proposed or ())


def _nearby_map(memory: Memory) -> str:
    lines = memory.map.render().split("\n")
    here = next(index for index, line in enumerate(lines) if line.endswith("(you are here)"))
    start = max(min(here - _MAP_LINES // 2, len(lines) - _MAP_LINES), 0)
    while lines[start].startswith(" "):
        start -= 1
    shown = lines[start : max(start + _MAP_LINES, here + _MAP_LINES // 2)]
    return "\n".join(shown + ["(get_map shows the rest)"] * (len(shown) < len(lines)))


def _steps(records: Sequence[StepRecord]) -> str:
    return "\n".join(f"{record}: {' '.join(record.after.split())[:160]}" for record in records) or "none"


def _listed(items: Iterable[str]) -> str:
    return ", ".join(items) or "none"


QUERIES: dict[str, Callable[[Memory], str]] = {
    "memory": lambda memory: _steps(memory.history[-6 * RECENT_STEPS :]),
    "get_map": lambda memory: memory.map.render(),
    "location": _location,
    "inventory": _inventory,
    "objects_here": _objects,
    "valid_actions": _actions,
}
"""The tools that cost no step. They answer from memory, so they show nothing that was not granted."""
