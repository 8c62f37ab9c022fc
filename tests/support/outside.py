"""What the tests of Inspect and verifiers share: a player of the toy games, and suites with every rule."""

import re

from tales.store import find_runs
from tales_hosting import open_episode, replay

RULES = {
    "score": "",
    "final": 'measure = "final"\naverage = "episodes"\nrestart = false',
    "attempts": 'measure = "won"\nattempts = 3\nrestart = false',
}
_NAMES = ("ToyLadder.i0", "ToyLadder.i1", "ToyLadder.i2", "ToyLift.i0")
_SCORES = {"score": (2 / 3, 1, 2 / 3, 2 / 3), "final": (2 / 3, 1, 1 / 3, 2 / 3), "attempts": (0, 1, 2 / 3, 0)}
SCORES = {rules: dict(zip(_NAMES, scores, strict=True)) for rules, scores in _SCORES.items()}
"""What `reply` earns in `tales run`. Inspect's test checks that, as no model client fits beside verifiers."""
_ROUTES = ("up|**up**|jump|up|down", "<think>Hm.</think>up|up|up", "wait|up|jump|up|up|up")


def write_suite(folder, rules):
    entries = '[[games]]\nenvs = "ToyLadder"\ninstances = 3\n[[games]]\nenvs = "ToyLift"\n'
    (path := folder / "mine.toml").write_text(f'name = "mine"\nsteps = 5\n{RULES[rules]}\n{entries}')
    return path


def reply(request):
    """Each instance has a route of its own, with deaths, and with replies that need parsing."""
    route = _ROUTES[int(re.search(r"Ladder \w+-(\d)", request.messages[1][1])[1]) % 3].split("|")
    return route[(len(request.messages) // 2 - 1) % len(route)]


def replayed(folder):
    """The one run in a folder, once its every step has been played again."""
    (run,) = find_runs([folder])
    for log in run.episodes():
        with open_episode(log, run.manifest.settings, None) as episode:
            assert list(replay(log, episode)) == []
    return run
