"""Commands worth a try although they are not listed. A list lacks those whose effect is hidden."""

from tales.mapping import COMPASS, movement
from tales_agents.explorer._knowledge.commands import Kind, is_looking, kind_of, normalize, target_of, verb_of
from tales_agents.explorer._knowledge.nouns import has_person, is_open_country, nouns_after_of
from tales_agents.explorer._memory.room_notes import RoomNotes
from tales_agents.explorer._policies.scene import VERB_PATIENCE, Scene

_MOST_WAITS = 4
_MOST_EVENTFUL_WAITS = 16


def unlisted_exit(scene: Scene) -> list[str]:
    """No way on is listed: the player is in open country, or in a chair, or time has to pass."""
    notes = scene.notes
    ways = sum(movement(command) is not None for command in notes.valid)
    # Open country looks like a dead end, since a step further ends in the same room.
    goes_on = ways <= 1 and notes.entered_by in COMPASS and is_open_country(scene.description)
    ahead = scene.untried([notes.entered_by] * goes_on)
    if ways or not notes.valid:
        return ahead
    most = _MOST_EVENTFUL_WAITS if notes.lists("wait") and scene.memory.novel else _MOST_WAITS
    return [*ahead, *["wait"] * (notes.tried["wait"] < most), *scene.untried(["stand up"])]


def push_newest_thing(scene: Scene) -> list[str]:
    """The newest thing may be a device whose first presses have no visible effect."""
    carried = " ".join(scene.memory.inventory).split() if "guesses" in scene.on else []
    pushes = [f"push {thing}" for thing in scene.lessons.owned[-1:] if thing in carried]
    return scene.untried(command for command in pushes if not scene.lessons.has_failed(command))


def from_text(scene: Scene) -> list[str]:
    """The exits that the room's text mentions, and the usual uses of its things."""
    notes, exits = scene.notes, scene.room.exits
    guessed = sorted(notes.guessed, key=kind_of)
    if not notes.valid:
        stuck = [] if any(out.to for out in exits.values()) else ["stand up", "wait"]
        return scene.untried([*stuck, *COMPASS, *guessed])
    if "guesses" not in scene.on:
        return []
    mentioned = [out.command for way, out in exits.items() if out.untried and not notes.lists(way)]
    uses = [c for c in guessed if kind_of(c) > Kind.TAKE and verb_of(c) != "examine"]
    unplayed = [command for command in uses if not scene.lessons.has_played(normalize(command))]
    blind = () if any(map(movement, notes.valid)) else COMPASS[:4]
    return scene.untried([*mentioned, *unplayed, *blind])


def inquiries(scene: Scene) -> list[str]:
    """Later attempts have steps to spare: examine each thing, and then ask whoever is here about each."""
    if not scene.memory.attempt or "guesses" not in scene.on:
        return []
    things = _things(scene.notes)
    if unexamined := scene.untried(f"examine {it}" for it in (*things, *nouns_after_of(scene.description))):
        return unexamined
    people = [thing for thing in things if _may_answer(scene, thing)]
    examined = (
        target_of(name)
        for notes in scene.memory.notes.values()
        for name in notes.tried
        if verb_of(name) == "examine" and name not in notes.failed
    )
    topics = dict.fromkeys((*scene.lessons.owned, *examined)) if people else {}
    return scene.untried(f"ask {person} about {topic}" for person in people for topic in topics)


def with_scoring_verbs(scene: Scene) -> list[str]:
    """A verb of the game's own that keeps bringing points, on each thing that the text mentions."""
    lessons = scene.lessons
    verbs = [
        verb
        for verb, paid in lessons.rewarded.items()
        if len(paid) > 1 and lessons.fruitless[verb] < VERB_PATIENCE
        if not (verb == "wear" or movement(verb) or is_looking(verb))
    ]
    things = _things(scene.notes)
    commands = [f"{verb} {thing}" for verb in verbs for thing in things if "guesses" in scene.on]
    return [command for command in commands if kind_of(command) is Kind.OTHER]


def _things(notes: RoomNotes) -> list[str]:
    return [command.partition(" ")[2] for command in notes.guessed if verb_of(command) == "examine"]


def _may_answer(scene: Scene, thing: str) -> bool:
    """What the text sets apart, but was never carried, may be a person, until a question has failed."""
    notes = scene.notes
    set_apart = f"take {thing}" in notes.guessed and thing not in scene.lessons.owned
    if not (set_apart or has_person(thing)) or f"examine {thing}" in notes.failed:
        return False
    asked = {name for name in notes.tried if name.startswith(f"ask {thing} ")}
    return not (asked and asked <= notes.failed)
