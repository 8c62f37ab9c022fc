import re
import runpy
import zlib
from collections import Counter
from statistics import fmean

import pytest

import tales
import tales_benchmark
from support.cli import episodes
from support.docs import blocks
from support.model_server import ModelServer
from support.needs import ROOT, need_games
from tales.conformance import CHECKS
from tales.rollout import History, parse_command
from tales_agents.baselines import RandomAgent

REPLIES = ("`look around`", "> take coin", "<think>Hm.</think>read map", "go\nand stop", "", "**move east**")


def example(name):
    return runpy.run_path(str(ROOT / "examples" / name))


@pytest.mark.slow
def test_a_short_training_beats_random_and_the_untrained_policy_on_the_test_split():
    need_games(game := "TWXSimonSays10")
    code = example("reinforce.py")
    weights = code["train"](game, episodes=150, seed=0)

    def score(agent):
        return fmean(code["evaluate"](agent(seed), game, seed) for seed in range(5))

    chance = max(score(lambda seed: RandomAgent(seed=seed)), score(lambda seed: code["Policy"]({}, seed)))
    assert score(lambda seed: code["Policy"](weights, seed)) > chance + 0.5


@pytest.mark.exhaustive
def test_the_trainer_gives_the_manuals_figures(capsys):
    need_games("twx")
    example("reinforce.py")["main"]([])
    assert capsys.readouterr().out == blocks("docs/training.md", "text")[0]


def play_episodes(generate, game, assists):
    for seed in range(3):
        with tales.Episode(game, seed=seed, split="train", nb_steps=12, assists=assists) as episode:
            history = History()
            while not episode.over:
                listed = episode.info.get("admissible_commands")
                messages = history.messages(episode.observation, admissible_commands=listed)
                command = parse_command(*generate([[each._asdict() for each in messages]]))
                history.add(episode.observation, command)
                episode.step(command)


def play_batch(generate, game, assists):
    with tales.Batch(game, 3, split="train", max_steps=12, admissible_commands=assists, processes=0) as batch:
        example("batched_rollouts.py")["roll_out"](generate, batch, options={"instances": range(3)})


@pytest.mark.slow
@pytest.mark.parametrize("play", [play_episodes, play_batch])
@pytest.mark.parametrize(
    ("game", "assists"), [("TWXMapReader", []), ("TWXSimonSays10", ["admissible-commands"])]
)
def test_rollouts_send_what_the_benchmark_sends(play, game, assists, tmp_path):
    need_games(game)
    restart = play is play_episodes  # a batch also joins the lines of a command, as an env does
    replies = [reply for reply in REPLIES if restart or "\n" not in reply]

    def model(messages):
        choices = [*replies, *re.findall(r"^(?:eat|take) .*", messages[-1][1], re.MULTILINE)]
        return choices[zlib.crc32(ascii(messages).encode()) % len(choices)]

    def generate(batch):
        requests = [tuple((m["role"], m["content"]) for m in messages) for messages in batch]
        ours.update(requests)
        return list(map(model, requests))

    ours = Counter()
    play(generate, game, assists)
    (suite := tmp_path / "suite.toml").write_text(
        f'name = "s"\nsplit = "train"\nsteps = 12\nrestart = {str(restart).lower()}\n'
        f'[[games]]\nenvs = "{game}"\ninstances = 3\n'
    )
    with ModelServer(lambda request: model(tuple(request.messages))) as server:
        agent_args = {"llm": "m", "api_base": server.url}
        tales_benchmark.run(
            "zero-shot",
            suite=suite,
            agent_args=agent_args,
            assists=assists,
            log_dir=tmp_path / "logs",
            quiet=True,
        )
    assert ours == Counter(tuple(request.messages) for request in server.requests)
    loses = game == "TWXSimonSays10"
    assert any("Restarting" in messages[-1][1] for messages in ours) == (loses and restart)
    assert (ours.total() < 36) == (loses and not restart)


@pytest.mark.slow
def test_the_rollout_script_talks_to_a_server_and_stores_a_run(capsys, tmp_path):
    need_games("TWXCookingWorld")
    with ModelServer() as server:
        words = ["--api-base", server.url, "--llm", "m", "--batch", "2", "--nb-steps", "3"]
        example("batched_rollouts.py")["main"]([*words, "--log-dir", str(tmp_path)])
    assert capsys.readouterr().out == "".join(f"game {i}: 3 samples, score 0.00\n" for i in range(2))
    assert [len(log.steps) for log in episodes(tmp_path).values()] == [3, 3]


@pytest.mark.slow
@pytest.mark.parametrize("source", blocks("docs/training.md", "python"))
def test_the_training_page_runs(source, workdir):
    need_games("twx")
    exec(source, {"__name__": "__main__"})


def test_the_adapters_page_describes_every_check():
    page = (ROOT / "docs/adapters.md").read_text()
    assert re.findall(r"^\| `([\w-]+)` \|", page.partition("## The checks")[2], re.MULTILINE) == list(CHECKS)


def test_the_adapter_on_the_adapters_page_plays():
    exec("".join(blocks("docs/adapters.md", "python")), names := {})
    game = names["MazeAdapter"]().open(None, "standard")
    turns = [game.start(None), game.play("wait"), game.play("open door")]
    assert [(turn.score, turn.won) for turn in turns] == [(0, False), (0, False), (1, True)]
