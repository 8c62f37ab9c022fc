import json

import pytest

from support.stored_runs import episode, tales_here, write_run


def folder(log_dir, scores, extra=(), **settings):
    episodes = [episode(game, [s], repeat=r) for game, row in scores.items() for r, s in enumerate(row)]
    return write_run(log_dir, [*episodes, *extra], **settings).folders[0]


def compared(capsys, *args):
    return json.loads(tales_here(capsys, "compare", *args, "--json").out)


def test_only_games_that_both_finished_are_paired(tmp_path, capsys):
    a = folder(
        tmp_path, {"TWXA": [10], "TWXB": [90], "JerichoEnvC": [50], "TWXD": [100]}, params={"llm": "x"}
    )
    failed = [episode("TWXD", [0], status="failed")]
    b = folder(
        tmp_path, {"TWXA": [30], "TWXB": [40], "JerichoEnvC": [50]}, failed, params={"llm": "y"}, tag="t"
    )
    found = compared(capsys, a, b)
    assert found["overall"]["difference"] == pytest.approx(-0.1)
    assert found["frameworks"]["textworld_express"]["difference"] == pytest.approx(-0.15)
    assert list(found["games"]) == ["TWXB", "TWXA", "JerichoEnvC"]
    assert (found["only_a"], found["overall"]["ci95_repeats"]) == (["TWXD"], None)
    assert found["settings"] == {"llm": ["x", "y"], "tag": [None, "t"]}
    out = tales_here(capsys, "compare", a, b).out
    for expected in [
        "B - A = -10.0 points",
        "1 better, 1 worse, 1 the same",
        "too little play to tell this from luck",
        "1 episode failed",
    ]:
        assert expected in out


def test_pairing_finds_a_small_gain_on_very_different_games(tmp_path, capsys):
    a = folder(tmp_path, {f"TWX{n}": [n, n + 1] for n in range(90)})
    b = folder(tmp_path, {f"TWX{n}": [n + 5, n + 6 + n % 2] for n in range(90)}, tag="b")
    overall = compared(capsys, a, b)["overall"]
    for low, high in (overall["ci95"], overall["ci95_repeats"]):  # unpaired, it would be about -2 to +13
        assert 0.015 < low < overall["difference"] < high < 0.085
    assert tales_here(capsys, "compare", a, b).out.count("excludes 0") == 2


def test_repeats_that_agree_by_chance_prove_no_difference(tmp_path, capsys):
    a, b = folder(tmp_path / "a", {"TWXA": [0, 0]}), folder(tmp_path / "b", {"TWXA": [100, 100]})
    assert "excludes 0" not in tales_here(capsys, "compare", a, b).out
    a, b = folder(tmp_path / "c", {"TWXA": [0] * 5}), folder(tmp_path / "d", {"TWXA": [10] * 5})
    assert "includes 0" in tales_here(capsys, "compare", a, b).out


def test_other_instances_are_left_out_and_other_data_is_named(tmp_path, capsys):
    a = folder(tmp_path / "a", {}, [episode("TWCooking1", [10], source="published")])
    episodes = [episode("TWCooking1", [10 + 80 * n], source="generated", variant=n) for n in range(2)]
    found = compared(capsys, a, folder(tmp_path / "b", {}, episodes, manifest={"instances": 2}))
    assert found["overall"]["difference"] == 0
    assert found["settings"] == {"instances": [1, 2], "textworld data": ["published", "generated"]}


def test_runs_that_cannot_be_compared_say_why(tmp_path, capsys):
    a, b = folder(tmp_path, {"TWXA": [1]}), folder(tmp_path, {"TWXB": [1]}, tag="b")
    assert "no finished game in common" in tales_here(capsys, "compare", a, b, code=2).err
    assert "only one run" in tales_here(capsys, "compare", a, code=2).err
