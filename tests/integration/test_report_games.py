"""What reports assume of the real games, and of pandas."""

import pandas as pd
import pytest

from support.needs import need_games, slow_ones_in_sweeps
from support.stored_runs import episode, tales_here, write_run
from tales import registry
from tales.episode import Episode
from tales_benchmark._report.published import walkthrough_scores

NONSENSE = ["flibber the wug", "I think I should look around first.", "examine quasar", "north please thanks"]
ONE_OF_EACH_KIND = [
    *(f"JerichoEnv{name}" for name in ("905", "Zork1", "Advent", "Lostpig", "Trinity", "Wishbringer")),
    *("TWCookingLevel1", "TWXCoinCollector", "ScienceWorldBoil", "ALFWorldLookAtObjInLightSeen"),
]


@pytest.mark.slow
@pytest.mark.parametrize("game", slow_ones_in_sweeps(ONE_OF_EACH_KIND))
def test_nonsense_is_rejected_and_the_walkthrough_is_not(game):
    need_games(game)
    is_refusal = registry.adapter_of(game).is_refusal
    with Episode(game, assists=["walkthrough"]) as played:
        steps = [played.step(command) for command in played.info["extra.walkthrough"] if not played.over]
    assert [step.command for step in steps if is_refusal(step.text)] == []
    with Episode(game) as played:
        for step in steps[: min(4, len(steps) - 1)]:  # past any title screen
            played.step(step.command)
        answers = [played.step(command).text for command in NONSENSE]
    assert [text for text in answers if not is_refusal(text)] == []


@pytest.mark.parametrize("protocol", ["standard", "paper"])
@pytest.mark.parametrize("games", ["murdac", pytest.param("jericho", marks=pytest.mark.exhaustive)])
def test_the_ceiling_is_what_the_walkthroughs_score(games, protocol):
    need_games("jericho")
    shipped = {steps: walkthrough_scores(steps, protocol) for steps in (1, 7, 33, 250, 1000)}
    for game in registry.select([games]):
        with Episode(game, nb_steps=1000, protocol=protocol, assists=["walkthrough"]) as played:
            steps = [played.step(command) for command in played.info["extra.walkthrough"] if not played.over]
        for limit, scores in shipped.items():
            assert scores[game] == played.summary.of(played.opening, steps[:limit]).norm_score


@pytest.mark.parametrize(("kind", "command"), [("csv", "'=go\\x00 é"), ("parquet", "=go\0 é")])
def test_pandas_reads_an_export(tmp_path, capsys, kind, command):
    episodes = [
        episode("TWXA", [{"command": "=go\0 é", "score": -3}, 40]),
        episode("TWXB", [9], status="failed"),
    ]
    write_run(tmp_path / "logs", episodes)
    tales_here(capsys, "export", tmp_path / "logs", "--format", kind, "--out", tmp_path)
    table, steps = (
        getattr(pd, f"read_{kind}")(tmp_path / f"{name}.{kind}") for name in ("episodes", "steps")
    )
    assert table.norm_score.mean() == 0.4
    assert (list(steps.score), steps.won.dtype, steps.command[0]) == ([-3, 40, 9], bool, command)
