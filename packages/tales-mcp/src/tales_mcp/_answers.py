"""What each tool says: text for a model, and the same facts as data for a program.

A function's docstring is its tool's description.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from tales import registry
from tales.adapter import Inspection
from tales.scoring import out_of
from tales.store import RESTARTING, Step
from tales_hosting.served_game import ServedGame

RECENT_STEPS = 10
_RECALLED_CHARACTERS = 300


class Answer(NamedTuple):
    text: str
    data: dict[str, Any]


def opening(game: ServedGame) -> Answer:
    start = game.episode.opening
    return Answer(
        f"{_trimmed(start.text)}\n\n{_status(start.score, start.moves)}",
        {"game": game.episode.shown_name, "text": start.text} | _standing(game),
    )


def play_action(game: ServedGame, action: str) -> Answer:
    """Play one command, such as `north`, `take lamp` or `open door`, and get the game's answer, the score
    and the moves. This is the only tool that costs a step. A game that ends short of a full win restarts."""
    step = game.play(action)
    text = f"{_trimmed(step.text)}\n\n{_status(step.score, step.moves)}"
    if ending := _describe_ending(game, step):
        text += f"\n\nGAME OVER: {ending}"
    data = _standing(game) | step.model_dump(exclude={"type", "step", "command"}) | {"after_restart": None}
    if step.restart is not None:
        now = _standing(game)
        text += f"{RESTARTING}{_trimmed(step.restart)}\n\n{_status(now['score'], now['moves'])}"
        data["after_restart"] = {"score": now["score"], "moves": now["moves"]}
    return Answer(text, data)


def memory(game: ServedGame) -> Answer:
    """Recall the score, the moves, the rooms visited, the recent steps and the game's latest text."""
    episode, now = game.episode, _standing(game)
    rooms = [game.map.label(room) for room in game.map.rooms.values()]
    recent = episode.steps[-RECENT_STEPS:]
    limit = f" of {episode.nb_steps}" if episode.nb_steps else ""
    lines = [
        f"Game: {game.episode.shown_name}{' (over)' if episode.over else ''}",
        f"Score: {out_of(now['score'], now['max_score'])} (highest: {episode.highscore})",
        f"Moves: {now['moves']}",
        f"Steps: {len(episode.steps)}{limit}",
        f"Rooms visited ({len(rooms)}): {', '.join(rooms)}",
        *(["", "Recent steps:"] if recent else []),
        *(f"{step.step}. > {_brief(step.command)}\n   {_recalled(step)}" for step in recent),
        "",
        "Latest text:",
        _trimmed(episode.observation),
    ]
    steps = [{"step": step.step, "command": step.command, "text": _recalled(step)} for step in recent]
    data = {
        "game": game.episode.shown_name,
        "rooms": rooms,
        "recent": steps,
        "observation": episode.observation,
    }
    return Answer("\n".join(lines), data | now)


def location(game: ServedGame) -> Answer:
    """Get the room's name and its id. Two rooms with one name have different ids, and a room keeps its id
    when its text changes."""
    room, from_engine = game.map.here, bool(game.inspection.room_id or game.inspection.room)
    if room is None or not (room.name or from_engine):
        text = "Unknown: this game's engine can't tell, and the text has not named this place."
        return Answer(text, {"name": None, "id": None, "source": None})
    caveat = "" if from_engine else "\nThis was read from the text: the game's engine can't tell."
    return Answer(
        f"Room: {game.map.label(room)}\nId: {room.id}{caveat}",
        {"name": room.name, "id": room.id, "source": "engine" if from_engine else "text"},
    )


def inventory(game: ServedGame) -> Answer:
    """List what you are carrying."""
    return _inventory(game.inspection)


def objects_here(game: ServedGame) -> Answer:
    """List the objects in the room."""
    return _objects_here(game.inspection)


def objects(game: ServedGame) -> Answer:
    """List the names of all the game's objects, seen or not."""
    return _objects(game.inspection)


def valid_actions(game: ServedGame) -> Answer:
    """List commands that the game accepts now. The list can be incomplete: others may work too."""
    if game.episode.over:
        return Answer("The game is over, so no command can be played.", {"items": []})
    return _valid_actions(game.admissible_commands())


def get_map(game: ServedGame) -> Answer:
    """Get the rooms visited, where their confirmed exits lead, and the exits not yet tried. Untried exits
    are guesses from the text."""
    rooms = [
        {
            "id": room.id,
            "name": room.name,
            "exits": {out.command: out.to for out in room.exits.values() if out.to},
            "untried": [out.command for out in room.exits.values() if out.untried],
            "blocked": [out.command for out in room.exits.values() if out.blocked],
        }
        for room in game.map.rooms.values()
    ]
    return Answer(game.map.render(), {"here": game.map.here.id if game.map.here else None, "rooms": rooms})


def list_games(framework: str = "") -> Answer:
    """List the games that new_game can start."""
    games: dict[str, list[str]] = {}
    patterns = [framework] if framework.strip() else registry.adapters()
    for game in registry.select(patterns, files=False, split="test"):
        games.setdefault(registry.env2task[game], []).append(game)
    text = "\n\n".join(f"{name} ({len(names)}): {', '.join(names)}" for name, names in games.items())
    return Answer(text, {"games": games})


QUERIES = (memory, location, inventory, objects_here, objects, valid_actions, get_map)


def observed(observation: str, info: Mapping[str, Any], over: bool) -> Answer:
    """The answer to `play_action` in a run, from what an agent is told."""
    text = f"{_trimmed(observation)}\n\n{_status(info['score'], info['moves'])}"
    text += f"\n\n{ENDED.text}" if over else ""
    # Some clients show their model the data in place of the text.
    return Answer(text, {"text": text, "over": over} | {k: info[k] for k in ("score", "max_score", "moves")})


def _location(seen: Inspection) -> Answer:
    known = f"Room: {seen.room or 'unnamed'}\nId: {seen.room_id or 'unknown'}"
    text = known if seen.room or seen.room_id else "Unknown: this game's engine can't tell."
    return Answer(text, {"name": seen.room, "id": seen.room_id})


def _inventory(seen: Inspection) -> Answer:
    unknown = "This game's engine can't tell what you carry. Play `inventory`, which costs a step."
    guess = _listing(seen.inventory, "You are carrying", "You are carrying nothing.", unknown)
    if seen.inventory_text is None:
        return guess
    text = seen.inventory_text or "The game does not tell just now."
    return Answer(text, {"text": text} | guess.data)


def _objects_here(seen: Inspection) -> Answer:
    unknown = "This game's engine can't tell what is here. Play `look`, which costs a step."
    return _listing(seen.objects_here, "Objects here", "The engine lists no object here.", unknown)


def _objects(seen: Inspection) -> Answer:
    unknown = "This game's engine can't list its objects."
    return _listing(seen.objects, "The game's objects", "The engine lists no object.", unknown)


def _valid_actions(commands: Sequence[str] | None) -> Answer:
    unknown = "This game's engine found no command here. One may still work."
    return _listing(commands, "Valid actions", unknown, unknown)


def _walkthrough(commands: Sequence[str] | None) -> Answer:
    unknown = "This game has no walkthrough."
    return _listing(commands, "Walkthrough", unknown, unknown)


class AssistedTool(NamedTuple):
    """A tool that a harness has if an assist puts `key` into `info`. `answer` is given its value."""

    key: str
    answer: Callable[[Any], Answer]
    description: str | None


ASSISTED = {
    "location": AssistedTool("inspection", _location, location.__doc__),
    "inventory": AssistedTool("inspection", _inventory, inventory.__doc__),
    "objects_here": AssistedTool("inspection", _objects_here, objects_here.__doc__),
    "objects": AssistedTool("inspection", _objects, objects.__doc__),
    "valid_actions": AssistedTool("admissible_commands", _valid_actions, valid_actions.__doc__),
    "walkthrough": AssistedTool("extra.walkthrough", _walkthrough, "List commands that win from the start."),
}
ENDED = Answer("GAME OVER: the episode has ended. Stop here.", {"over": True})


def _describe_ending(game: ServedGame, step: Step) -> str | None:
    """How the game or the episode ended with its latest step, if it did."""
    episode = game.episode
    causes = ["you won."] * step.won + ["you lost."] * step.lost + ["the story ended."] * step.ended
    if episode.over and not (step.done and step.restart is None):
        causes.append(f"{'All' if causes else 'all'} {episode.nb_steps} steps are used.")
    if episode.over:
        causes.append(f"Your highest score was {out_of(episode.highscore, episode.opening.max_score)}.")
    return " ".join(causes) or None


def _standing(game: ServedGame) -> dict[str, Any]:
    episode, info = game.episode, game.episode.info
    return {
        "score": info["score"],
        "max_score": info["max_score"],
        "highscore": episode.highscore,
        "moves": info["moves"],
        "steps": len(episode.steps),
        "over": episode.over,
    }


def _listing(items: Sequence[str] | None, heading: str, empty: str, unknown: str) -> Answer:
    if items is None:
        return Answer(unknown, {"items": None})
    text = "\n".join([f"{heading}:", *(f"- {item}" for item in items)]) if items else empty
    return Answer(text, {"items": list(items)})


def _status(score: int, moves: int) -> str:
    return f"[Score: {score} | Moves: {moves}]"


def _trimmed(text: str) -> str:
    return text.lstrip("\n").rstrip()


def _recalled(step: Step) -> str:
    return _brief(step.text) + (" (The game ended, and restarted.)" if step.restart is not None else "")


def _brief(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _RECALLED_CHARACTERS else f"{line[:_RECALLED_CHARACTERS]}..."
