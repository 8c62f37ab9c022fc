"""What must stand beside a score does so wherever it is shown."""

import base64
import csv
import gzip
import json
import re

import pytest

from support.needs import need_games, needs_our_agents
from support.stored_runs import episode, tales_here, write_run
from tales import registry
from tales.store import find_runs
from tales.suites import Suite, SuiteGame
from tales_benchmark.results import summarize

GAME = "JerichoEnvDetective"
TYPED = ["north. north", "west then east", "goto 36", "save", "restore", "undo", "restart", "look"]
COUNTS = {"chain": 2, "debug": 1, "save": 1, "restore": 1, "undo": 1, "restart": 1, "hint": 0}
needs_jericho = pytest.mark.skipif(GAME not in registry.envs, reason="tales-jericho is not installed")


def typed(folder, revision=0, **settings):
    steps = [{"command": command} for command in TYPED] + [{"command": "save", "skipped": "thought"}]
    header, (opening, *records) = episode(GAME, steps)
    opening = opening.model_copy(update={"score_revision": revision})
    return write_run(folder, [(header, [opening, *records])], **settings)


def shown(capsys, tmp_path, *folders):
    """Every form of a score that people read."""
    page = tmp_path / "page.html"
    yield tales_here(capsys, "report", *folders).out
    yield tales_here(capsys, "report", *folders, "--html", page).out
    yield re.sub(r"<script.*?</script>", "", page.read_text(), flags=re.DOTALL)
    yield tales_here(capsys, "compare", folders[0], folders[-1]).out
    for form in ("markdown", "latex"):
        yield tales_here(capsys, "export", *folders, "--format", form).out


def sheet(capsys, tmp_path, *folders, name="episodes"):
    tales_here(capsys, "export", *folders, "--format", "csv", "--out", tmp_path / "csv")
    return list(csv.DictReader((tmp_path / "csv" / f"{name}.csv").read_text("utf-8-sig").splitlines()))


def summaries(capsys, tmp_path, *folders):
    out = tmp_path / "theirs"
    tales_here(capsys, "export", *folders, "--format", "tale-suite", "--out", out)
    return {str(path.relative_to(out).parent): json.loads(path.read_text()) for path in out.rglob("*.json")}


@needs_jericho
@pytest.mark.parametrize(
    "settings", [{"protocol": "paper"}, {"protocol": "paper", "origin": "tale-suite"}, {}]
)
def test_chains_and_debugging_verbs_are_counted_where_they_were_played(tmp_path, capsys, settings):
    (folder,) = typed(tmp_path / "logs", **settings).folders
    for text in shown(capsys, tmp_path, folder):
        words = " ".join(text.split())
        assert all(part in words for part in ("(unfair)", "2 chains", "1 debugging verb", "1 undo"))
    (run,) = json.loads(tales_here(capsys, "report", folder, "--json", "--published").out)["runs"]
    assert run["special_commands"] == run["episodes"][0]["special_commands"] == COUNTS
    assert any("chains" in difference for difference in run["published"]["differences"])
    assert run["published"]["jericho"] is None
    assert not json.loads(tales_here(capsys, "compare", folder, folder, "--json").out)["comparable"]
    (row,) = sheet(capsys, tmp_path, folder)
    assert {kind: int(row[f"{kind}_commands"]) for kind in COUNTS} == COUNTS
    assert sheet(capsys, tmp_path, folder, name="steps")[2]["special_commands"] == "debug"
    assert [each["special_commands"] for each in summaries(capsys, tmp_path, folder).values()] == [COUNTS]
    for form in ("chat", "chat-calls"):
        said = tales_here(capsys, "export", folder, "--format", form).err
        assert "2 chains" in said and "1 undo" in said


@needs_jericho
def test_what_the_rules_refused_is_not_counted(tmp_path, capsys):
    run = typed(tmp_path / "logs", registry.latest_score_revision(GAME, "standard"))
    assert summarize(run).special_commands == COUNTS | {"chain": 0, "debug": 0}
    for text in shown(capsys, tmp_path, *run.folders):
        assert "unfair" not in text and "1 undo" in " ".join(text.split())


@needs_jericho
@pytest.mark.parametrize(("revision", "chains"), [(0, 1), (1, 0)])
def test_a_game_from_a_file_is_counted_without_its_file(tmp_path, revision, chains):
    header, (opening, *records) = episode("mine", [{"command": TYPED[0]}], framework="jericho")
    run = write_run(tmp_path, [(header, [opening.model_copy(update={"score_revision": revision}), *records])])
    assert (summarize(run).special_commands["chain"], summarize(run).old_scores) == (chains, [])


@needs_jericho
def test_only_the_steps_that_are_scored_are_counted(tmp_path):
    counts = summarize(typed(tmp_path, protocol="paper"), at_steps=1).special_commands
    assert {kind: n for kind, n in counts.items() if n} == {"chain": 1}


def test_a_run_that_cannot_be_searched_says_so(tmp_path, capsys, monkeypatch):
    run = typed(tmp_path, protocol="paper")
    monkeypatch.setattr(registry, "adapters", dict)
    assert "1 episode not searched for chains" in tales_here(capsys, "report", *run.folders).out
    assert sheet(capsys, tmp_path, *run.folders)[0]["chain_commands"] == ""


def test_a_branch_is_called_one(tmp_path, capsys):
    (folder,) = write_run(
        tmp_path / "logs", [episode(GAME, [10])], manifest={"branched_from": ["0a"]}
    ).folders
    assert all("(branch)" in text for text in shown(capsys, tmp_path, folder))
    (run,) = json.loads(tales_here(capsys, "report", folder, "--json", "--published").out)["runs"]
    assert "(branch)" in repr(summarize(*find_runs([folder])))
    assert (run["label"], run["branch"]) == ("tester (branch)", True)
    assert any("branch" in difference for difference in run["published"]["differences"])
    compared = json.loads(tales_here(capsys, "compare", folder, folder, "--json").out)
    assert compared["runs"][compared["b"]]["branch"]
    assert {sheet(capsys, tmp_path, folder, name=name)[0]["label"] for name in ("episodes", "steps")} == {
        run["label"]
    }
    assert list(summaries(capsys, tmp_path, folder)) == [f"tales_tester_branch/{GAME}"]


def test_two_runs_with_the_same_settings_are_told_apart(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    other = episode("JerichoEnvZork1", [5])
    run = write_run(tmp_path / "first", [episode(GAME, [10], repeat=r) for r in range(2)]).manifest.id
    write_run(tmp_path / "second", [other, *(episode(GAME, [70], repeat=r) for r in range(2))])
    for text in shown(capsys, tmp_path, "first", "second"):
        assert "first/" in text and "second/" in text
    logs = re.findall(rf'id="log:([^/]+)/{GAME}.r0"[^>]*>([^<]+)<', (tmp_path / "page.html").read_text())
    scores = {key: json.loads(gzip.decompress(base64.b64decode(log)))[1]["score"] for key, log in logs}
    assert scores == {run: 10, f"{run}-2": 70}
    rows = sheet(capsys, tmp_path, "first", "second")
    assert {row["run"]: int(row["highscore"]) for row in rows if row["env"] == GAME} == scores
    assert list(json.loads(tales_here(capsys, "compare", "first", "second", "--json").out)["runs"]) == [
        *scores
    ]
    assert {
        name: own["highscore"] for name, own in summaries(capsys, tmp_path, "first", "second").items()
    } == {
        f"tales_tester/{GAME}": 10,
        f"tales_tester_{run}-r1/{GAME}": 10,
        f"tales_tester_{run}-2-r0/{GAME}": 70,
        f"tales_tester_{run}-2-r1/{GAME}": 70,
        f"tales_tester_{run}-2-r0/JerichoEnvZork1": 5,
    }


@pytest.mark.parametrize(("split", "altered"), [("test", ["game files"]), ("valid", []), ("train", [])])
def test_generated_games_alter_only_a_suite_of_published_ones(tmp_path, split, altered):
    suite = Suite(name="own", split=split, games={"TWCookingLevel1": SuiteGame(instances=(0,), steps=100)})
    run = write_run(tmp_path, [episode("TWCookingLevel1", [1], source="generated")], suite=suite, split=split)
    assert summarize(run).altered == altered


@pytest.mark.slow
@needs_our_agents
def test_a_suite_may_name_any_place_of_its_split(tmp_path, capsys):
    need_games("TWCookingLevel1")
    rules = (
        'name = "far"\nsplit = "valid"\nsteps = 1\n[[games]]\nenvs = "TWCookingLevel1"\ninstances = [{}]\n'
    )
    suite, logs = tmp_path / "far.toml", tmp_path / "logs"
    command = ["run", "random", "--suite", suite, "--log-dir", logs]
    suite.write_text(rules.format(900_000))
    assert "instances 0 to 899999" in tales_here(capsys, *command, code=2).err
    suite.write_text(rules.format(500_000))
    tales_here(capsys, *command)
    result = summarize(*find_runs([logs]))
    assert [each.variant for each in result.finished] == [500_000]
    assert not (result.altered or result.narrowed or result.completion.gaps)


@pytest.mark.parametrize(
    ("agent", "params", "name"),
    [
        ("zero-shot", {"option": {"temperature": 1.5}}, "LLMAgent_m_s1_cNone_t1.5_convTrue"),
        ("zero-shot", {"extra_body": {"temperature": 0.7, "seed": 9}}, "LLMAgent_m_s9_cNone_t0.7_convTrue"),
        ("zero-shot", {"leave_out": ["temperature"]}, "LLMAgent_m_s1_cNone_tNone_convTrue"),
        ("zero-shot", {"option": {"top_p": 0.9}}, "LLMAgent_m_s1_cNone_t0.0_convTrue_top_p=0.9"),
        ("react", {"option": {"temperature": 1}}, "ReactAgent_m_s1_cNone_t1_cotT1_cotNNone_convTrue"),
        (
            "mine",
            {"option": {"temperature": 1}, "extract": "tag:a/b"},
            "mine_m_s1_extract=tag-a-b_temperature=1",
        ),
    ],
)
def test_tale_suites_names_hold_what_the_model_was_sent(tmp_path, capsys, agent, params, name):
    params = {"llm": "m", "seed": 1, "act_temp": 0.0, "cot_temp": 0.0, "conversation": True} | params
    run = write_run(tmp_path / "logs", [episode(GAME, [10], agent_seed=1)], agent=agent, params=params)
    assert list(summaries(capsys, tmp_path, *run.folders)) == [f"tales_{name}/{GAME}"]


def test_an_export_comes_back_under_its_own_rules(tmp_path, capsys):
    summaries(capsys, tmp_path, *typed(tmp_path / "logs", revision=7).folders)
    tales_here(capsys, "import", tmp_path / "theirs", "--log-dir", tmp_path / "back")
    (run,) = json.loads(tales_here(capsys, "report", tmp_path / "back", "--json").out)["runs"]
    assert (run["protocol"], run["unfair"]) == ("standard", False)


def test_another_temperature_is_not_the_papers(tmp_path, capsys):
    write_run(tmp_path, [episode(GAME, [10])], params={"act_temp": 0.0, "option": {"temperature": 1.5}})
    assert "Its temperature is 1.5" in tales_here(capsys, "report", tmp_path, "--published").out
