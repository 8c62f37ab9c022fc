import csv
import json
import sys

import pytest

from support.stored_runs import episode, reply, tales_here, write_run

FORMULAS = ["=1+1", "+1", "-1+2", "@SUM(A1)", "\t=1", " =1", "\n=1"]


@pytest.fixture
def logs(tmp_path):
    steps = [
        {
            "command": "open box",
            "score": 60,
            "reply": reply("> open box", "Hm.", prompt=5, reply=2, cost=0.1),
        },
        {"command": "jump", "text": "You fall.", "score": -100, "lost": True, "restart": "Again."},
        {"command": "look", "score": 1},
    ]
    episodes = [
        episode("TWXA", steps),
        episode("TWXB", [{"command": text, "text": text, "score": 10} for text in FORMULAS]),
        episode("TWXC", [100], status="failed", error="=boom"),
    ]
    write_run(tmp_path / "logs", episodes)
    return tmp_path / "logs"


def export(capsys, logs, kind, *flags, code=0):
    return tales_here(capsys, "export", logs, "--format", kind, *flags, code=code)


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_csv_has_episodes_and_steps(logs, tmp_path, capsys):
    export(capsys, logs, "csv", "--out", tmp_path / "out")
    episodes, steps = rows(tmp_path / "out/episodes.csv"), rows(tmp_path / "out/steps.csv")
    assert [(row["env"], row["norm_score"]) for row in episodes] == [
        ("TWXA", "0.6"),
        ("TWXB", "0.1"),
        ("TWXC", ""),
    ]
    first = {"observation": "A small room.", "command": "open box", "thinking": "Hm.", "reply": "> open box"}
    assert steps[0].items() >= (first | {"step": "1", "tokens": "7", "cost": "0.1"}).items()
    assert [row["score_change"] for row in steps[:3]] == ["60", "-160", "1"]


def test_no_csv_cell_is_a_formula(logs, tmp_path, capsys):
    export(capsys, logs, "csv", "--out", tmp_path / "all.csv")
    steps = [row for row in rows(tmp_path / "all.steps.csv") if row["env"] == "TWXB"]
    inert = ["'" + formula.replace("\n", "\n'") for formula in FORMULAS]  # a line may be read as a row
    assert [row["command"] for row in steps] == [row["feedback"] for row in steps] == inert
    assert rows(tmp_path / "all.csv")[2]["error"] == "'=boom"


def test_parquet_without_pyarrow_says_how_to_install_it(logs, tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "--extra parquet" in export(capsys, logs, "parquet", "--out", tmp_path / "out", code=2).err


def test_tables_hold_scores_and_conditions(logs, capsys):
    markdown = export(capsys, logs, "markdown").out
    assert "| tester | 35.0 | 35.0 | 2 of 122 | 1 |" in markdown
    assert "| TWXA | 60.0 |" in markdown
    latex = export(capsys, logs, "latex").out
    assert r"tester & 35.0 & 35.0 & 2 of 122 & 1 & \$0.10 \\" in latex
    assert (
        "tester: 100 steps; standard protocol; no assists; incomplete: 2 of 3 episodes finished, 1 failed."
        in latex
    )


def test_a_name_stays_text_in_tables(tmp_path, capsys):
    write_run(tmp_path, [episode("TWXA", [1])], agent="[a](b) <i>|\n_c_ \\input{x} 5% ^^5c $&#~")
    markdown = r"| \[a\](b) &lt;i&gt;\| \_c\_ \\input{x} 5% ^^5c \$&amp;\#\~ |"
    assert markdown in export(capsys, tmp_path, "markdown").out
    assert (
        r"{[}a{]}(b) \textless{}i\textgreater{}\textbar{} \_c\_ \textbackslash{}input\{x\} 5\% "
        r"\textasciicircum{}\textasciicircum{}5c \$\&\#\textasciitilde{} &"
    ) in export(capsys, tmp_path, "latex").out


def test_chat_keeps_finished_episodes_that_score_enough(logs, capsys):
    printed = export(capsys, logs, "chat", "--min-score", 0.6)
    assert [(m["role"], m["content"]) for m in json.loads(printed.out)["messages"]] == [
        ("system", "Play."),
        ("user", "A small room.\n> "),
        ("assistant", "open box\n"),
        ("user", "It creaks.\n> "),
        ("assistant", "jump\n"),
        ("user", "You fall.\n\n-= Restarting =-\nAgain.\n> "),
        ("assistant", "look\n"),
    ]
    assert "1 episode of test games" in printed.err


def test_chat_of_training_games_has_no_warning_and_takes_a_prompt(tmp_path, capsys):
    write_run(tmp_path, [episode("TWXA", [1])], split="train")
    (tmp_path / "prompt").write_text("Mine.\n")
    printed = export(capsys, tmp_path, "chat", "--system-prompt", tmp_path / "prompt")
    assert json.loads(printed.out)["messages"][0] == {"role": "system", "content": "Mine."}
    assert "warning" not in printed.err


@pytest.mark.parametrize(
    ("flags", "cure"),
    [
        (["csv"], "--out"),
        (["chat", "--min-score", "50"], "from 0 to 1"),
        (["chat", "--min-score", "nan"], "from 0 to 1"),
        (["chat", "--system-prompt", "absent"], "absent can't be read: No such file"),
        (["latex", "--min-score", "1"], "no use for --min-score"),
        (["latex", "--out", "."], "is a folder"),
    ],
)
def test_bad_usage_says_how_to_install_it(logs, capsys, flags, cure):
    assert cure in export(capsys, logs, *flags, code=2).err


def test_an_export_that_fails_loses_nothing(logs, tmp_path, capsys):
    stored = next(logs.glob("*/episodes/TWXB*"))
    assert "stored run" in export(capsys, logs, "chat", "--out", stored, code=2).err
    stored.write_text(stored.read_text().replace('"step":2', "oops"))
    out = tmp_path / "chat.jsonl"
    out.write_text("earlier")
    assert "is damaged" in export(capsys, logs, "chat", "--out", out, code=2).err
    assert out.read_text() == "earlier"
    assert sorted(tmp_path.iterdir()) == [out, logs]


def test_inherited_steps_are_marked_and_not_credited(tmp_path, capsys):
    steps = [10, 20, {"score": 25, "reply": reply(prompt=50)}]
    played = [episode("TWXA", steps, inherited=2), episode("TWXB", [10], inherited=1)]
    run = write_run(tmp_path / "logs", played).folders[0]
    [row] = map(json.loads, export(capsys, run, "chat").out.splitlines())
    assert [turn.get("weight") for turn in row["messages"] if turn["role"] == "assistant"] == [0, 0, None]
    export(capsys, run, "csv", "--out", tmp_path)
    for name, expected in (("episodes", ["2", "1"]), ("steps", ["true", "true", "false", "true"])):
        lines = (tmp_path / f"{name}.csv").read_text(encoding="utf-8").splitlines()
        assert [line.rsplit(",", 1)[1].lower() for line in lines[1:]] == expected
    [reported] = json.loads(tales_here(capsys, "report", run, "--json").out)["runs"]
    assert (reported["behaviour"]["steps"], reported["behaviour"]["tokens_per_point"]) == (1, 10)
