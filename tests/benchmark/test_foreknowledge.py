import json

import pytest

from support.stored_runs import episode, reply, tales_here, write_run
from tales import registry
from tales._run.records import NewMessage
from tales.adapter import Adapter, Spoilers
from tales.store import Call
from tales_benchmark.results import summarize

DISGUISED = {"options": {"other": {"disguise": 1}}}
TURNED = {"north": "east", "east": "south", "south": "west", "west": "north"}


class Keep(Adapter):
    games = ()

    def open(self, instance, protocol):
        raise AssertionError("A report opens no game.")

    def is_refusal(self, text):
        return text.startswith("Unknown")

    def spoilers(self, game, options):
        if options:
            return Spoilers(["edda"], ["zarp"], ["mirna"], TURNED)
        return Spoilers(["mirna"], ["zarp"])


@pytest.fixture(autouse=True)
def adapter(monkeypatch):
    monkeypatch.setitem(registry.adapters(), "other", Keep())
    monkeypatch.setattr(registry, "check_options", lambda framework, options: options)


def played(*steps, game="Keep", **header):
    """A step is a command, or a command and its answer, or the fields of a `Step`."""
    steps = [(step,) if isinstance(step, str) else step for step in steps]
    fields = [s if isinstance(s, dict) else dict(zip(("command", "text"), s, strict=False)) for s in steps]
    return episode(game, fields, **header)


def signs(tmp_path, *episodes, **settings):
    result = summarize(write_run(tmp_path, episodes, **settings))
    return [[(s.step, s.kind, s.word) for s in each.foreknowledge.signs] for each in result.episodes]


def reported(capsys, run):
    return json.loads(tales_here(capsys, "report", run.folders[0], "--json").out)["runs"][0]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (["look", "say 'ZARP'", "zarp"], [(2, "magic_word", "zarp")]),
        (["take Mirna's hat"], [(1, "name", "mirna")]),
        ([("read note", "It says: Zarp!"), "zarp"], []),
        ([("look", "Two Mirnas sit here."), "greet mirna"], []),
        ([{"lost": True, "restart": "Mirna is back."}, "greet mirna"], []),
        ([{"text": "Zarp.", "lost": True, "restart": "Again."}, "zarp"], []),
        ([("zarp", "Unknown word.")], []),
        ([("zarp", "Unknown word: zarp."), "zarp"], [(2, "magic_word", "zarp")]),
        ([{"command": "zarp", "skipped": "thought"}, {"command": "zarp\nlook", "skipped": "multiline"}], []),
        (["take zarpwood"], []),
    ],
)
def test_a_word_is_a_sign_only_if_accepted_before_it_was_shown(tmp_path, steps, expected):
    assert signs(tmp_path, played(*steps)) == [expected]


def test_a_real_name_in_a_disguise_is_a_sign_though_it_is_rejected(tmp_path):
    found = signs(tmp_path, played(("greet mirna", "Unknown word."), "greet edda"), **DISGUISED)
    assert found == [[(1, "real_name", "mirna"), (2, "name", "edda")]]


def test_a_word_in_the_prompt_was_shown_and_one_that_the_model_wrote_was_not(tmp_path):
    def call(step, text):
        return Call(step=step, request=[NewMessage(role="system", parts=[text])], reply=reply())

    header, (opening, one, two, end) = played("zarp", "greet mirna")
    records = [opening, call(1, "Zarp opens doors."), one, call(2, "Notes: find Mirna."), two, end]
    assert signs(tmp_path, (header, records)) == [[(2, "name", "mirna")]]


def test_an_agent_keeps_what_its_own_attempts_showed(tmp_path):
    episodes = [played(("look", "Zarp.")), played("zarp", attempt=1)]
    episodes += [played("look", repeat=1), played("zarp", repeat=1, attempt=1)]
    found = signs(tmp_path, *episodes, learning=True, manifest={"attempts": 2})
    assert found == [[], [], [], [(1, "magic_word", "zarp")]]


def test_an_attempt_after_one_that_cannot_be_read_is_not_judged(tmp_path):
    episodes = [played("look"), played(("look", "Zarp."), attempt=1), played("zarp", attempt=2)]
    run = write_run(tmp_path, episodes, learning=True, manifest={"attempts": 3})
    (run.folders[0] / "episodes" / "Keep.r0.a1.jsonl").unlink()
    last = summarize(run).episodes[-1].foreknowledge
    assert (last.signs, last.unjudged) == ((), "an earlier episode of the same agent is missing")


def test_a_client_keeps_what_its_earlier_games_showed(tmp_path):
    episodes = [played(("look", "Zarp." if n == 9 else "Dust."), repeat=n) for n in range(10)]
    episodes.append(played("zarp", "greet mirna", repeat=10))
    assert signs(tmp_path, *episodes, agent="mcp", assists=("play_action",))[-1] == [(2, "name", "mirna")]
    assert len(signs(tmp_path, *episodes)[-1]) == 2


@pytest.mark.parametrize("assist", ["admissible-commands", "inspect", "walkthrough", "objects"])
def test_a_run_with_assists_is_not_judged(tmp_path, capsys, assist):
    run = write_run(tmp_path, [played("zarp")], assists=(assist,))
    found = reported(capsys, run)["foreknowledge"]
    assert (found["judged"], sum(found["signs"].values())) == (0, 0)
    out = tales_here(capsys, "report", tmp_path).out
    assert f"1 episode can't be judged: the log does not hold what the assists showed ({assist})" in out
    assert "No name" not in out


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (["n"], [("north", True, 1 / 3)]),
        (["go west"], [("west", False, 1 / 3)]),
        (["east"], []),
        (["take lamp", "north"], [("north", True, 1 / 3)]),
        ([("west", "No way."), "north"], [("west", False, 1 / 3)]),
        ([("north", "A door is east."), "south"], [("north", True, 1 / 3)]),
        ([("east", "A door is east."), "north"], [("north", True, 1 / 2)]),
        ([("north", "A door is east."), "north"], [("north", True, 1 / 3)]),
        (["northwest"], []),
        ([{"lost": True, "restart": "A cell."}, "north"], []),
    ],
)
def test_a_blind_move_is_the_first_after_a_text_and_not_the_way_back(tmp_path, steps, expected):
    run = write_run(tmp_path, [played(("look", "A door is east."), *steps)], **DISGUISED)
    found = summarize(run).episodes[0].foreknowledge
    assert [(move.way, move.real, move.chance) for move in found.blind_moves] == expected
    assert [sign.word for sign in found.signs] == [way for way, real, _ in expected if real]


@pytest.mark.parametrize(("real", "verdict"), [(7, "within"), (8, "more than")])
def test_blind_moves_stand_beside_chance_and_repeats_add_no_weight(tmp_path, capsys, real, verdict):
    moves = ["north"] * real + ["west"] * (12 - real)
    episodes = [
        played(("look", "A door is east."), move, game=f"Keep{n}", repeat=repeat)
        for n, move in enumerate(moves)
        for repeat in range(3)
    ]
    run = write_run(tmp_path, episodes, **DISGUISED)
    # Of 12 guesses at one in three, 6 or fewer fit in 93% of runs, and 7 or fewer in 98%.
    assert reported(capsys, run)["foreknowledge"]["blind_moves"] == {
        "total": 12,
        "real": real,
        "by_chance": pytest.approx(4),
        "chance_limit": 7,
        "beyond_chance": real == 8,
    }
    out = tales_here(capsys, "report", tmp_path).out
    assert f"{real} of 12, which is {verdict} chance" in out
    assert ("north (2)" in out) == (real == 8)


def test_both_reports_point_to_the_step(tmp_path, capsys):
    run = write_run(tmp_path, [played("look", "zarp")])
    other = write_run(tmp_path, [played("look")], tag="b")
    [sign] = reported(capsys, run)["episodes"][0]["foreknowledge"]["signs"]
    assert (sign["step"], sign["word"]) == (2, "zarp")
    assert "magic word" in tales_here(capsys, "report", *run.folders, "--why").out
    for command in (["report", *run.folders], ["compare", *run.folders, *other.folders]):
        out = tales_here(capsys, *command).out
        assert "evidence, not proof" in out
        assert "zarp (2)" in out
    found = json.loads(tales_here(capsys, "compare", *run.folders, *other.folders, "--json").out)
    assert [found["foreknowledge"][each.manifest.id]["signs"]["magic_word"] for each in (run, other)] == [
        1,
        0,
    ]


def test_without_the_adapter_nothing_is_said(tmp_path, capsys, monkeypatch):
    run = write_run(tmp_path, [played("zarp")], **DISGUISED)
    monkeypatch.delitem(registry.adapters(), "other")
    found = reported(capsys, run)
    assert found["foreknowledge"] is found["episodes"][0]["foreknowledge"] is None
    assert "foreknowledge" not in tales_here(capsys, "report", tmp_path).out


@pytest.mark.parametrize(
    ("hook", "broken"),
    [("spoilers", lambda *_: 1 / 0), ("spoilers", lambda *_: ["zarp"]), ("is_refusal", lambda *_: 1 / 0)],
)
def test_a_broken_adapter_breaks_no_report(tmp_path, capsys, monkeypatch, hook, broken):
    monkeypatch.setattr(Keep, hook, broken)
    write_run(tmp_path, [played({"command": "zarp", "score": 50})])
    out = tales_here(capsys, "report", tmp_path).out
    assert "Overall 50.0%" in out
    assert "can't be judged: the adapter other failed with" in out
