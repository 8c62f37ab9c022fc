"""What the last answer calls for at once. Each takes the player's room, and gives commands, best first."""

from tales.mapping import COMPASS, read_exits
from tales_agents.explorer._knowledge.answers import asked_for, enemy_in
from tales_agents.explorer._knowledge.commands import (
    Kind,
    is_attack,
    is_fighting,
    kind_of,
    normalize,
    verb_of,
)
from tales_agents.explorer._knowledge.nouns import lamps_in, weapons_in
from tales_agents.explorer._policies.scene import Scene

_EARLY_STEPS = 6
_MOST_REPEATS = 6
_SLOW_VERBS = ("wait", "dig", "search", "listen", "knock")


def escape(here: Scene, stuck: bool) -> list[str]:
    """Restart when trapped, or when points were lost in the first few steps."""
    memory = here.memory
    if not memory.classic:
        return []
    if memory.restarting:
        return ["yes"]
    early_loss = memory.life.steps <= _EARLY_STEPS and memory.last and memory.last.score_change < 0
    trapped = stuck and not here.notes.tried["restart"] and memory.point_of_no_return()
    return ["restart"] if early_loss or trapped else []


def darkness(here: Scene) -> list[str]:
    if not here.room.dark:
        return []
    life = here.memory.life
    lights = [command for command in here.notes.valid if kind_of(command) is Kind.LIGHT]
    lights = lights or [f"turn on {lamp}" for lamp in lamps_in(", ".join(here.memory.inventory).lower())]
    blind_tries = [] if life.way_back else ["turn on light", "wait"]
    # A return to the dark is on purpose: there was nowhere else left to go.
    retreat = [life.way_back] if life.way_back and life.entered_dark else []
    return here.allowed([c for c in (*lights, *blind_tries) if not here.notes.tried[normalize(c)]] + retreat)


def hints(here: Scene) -> list[str]:
    view, last, tried = here.memory.view, here.memory.last, here.notes.tried
    asked = asked_for(view.restart or view.text, failed=bool(last and last.failed))
    if last and kind_of(last.command) in (Kind.OPEN, Kind.PUSH) and "reveal" in view.text:
        asked += [way for way in read_exits(view.text) if not (tried[way] or here.notes.lists(way))]
    asked = [c for c in asked if tried[normalize(c)] < 2 or c in ("yes", "0")]
    return here.allowed(sorted(asked, key=lambda c: tried[c] if c.isdigit() and c != "0" else 2 * (c == "0")))


def persistence(here: Scene) -> list[str]:
    memory, notes = here.memory, here.notes
    if not memory.last or memory.last.fatal:
        return []
    last, failed = memory.last.command, memory.last.failed
    weapons, enemy = weapons_in(" ".join(memory.inventory).lower()), enemy_in(memory.view.text)
    if weapons and enemy and notes.tried[attack := f"kill {enemy} with {weapons[0]}"] < _MOST_REPEATS:
        return here.allowed([attack])
    tries, listed = notes.tried[normalize(last)], last in notes.valid
    if failed and listed and normalize(last) in COMPASS and tries == 1:
        return [last]  # the game may only have warned against it
    verb, _, thing = last.partition(" ")
    device = verb == "push" and thing in memory.inventory and not (listed or failed)
    slow = listed and verb_of(last) in _SLOW_VERBS
    fighting = memory.attempt > 0 and is_fighting(last) and not failed
    again = (listed and is_attack(last)) or (memory.novel and (device or slow or fighting))
    return here.allowed([last]) if again and tries < _MOST_REPEATS else []
