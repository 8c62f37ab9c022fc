"""`tales export --format figures`, and the tables' column for cost."""

import shlex
import subprocess
import sys
from itertools import product

import pytest

from support.docs import blocks
from support.stored_runs import episode, reply, tales_here, write_run
from tales.registry import env2task
from tales.suites import Suite, SuiteGame
from tales_benchmark._report.behaviour import curve_ci95
from tales_benchmark.results import summarize

matplotlib = pytest.importorskip("matplotlib")

from matplotlib.text import Text  # noqa: E402

from tales_benchmark._interop.export.figures import charts, heat_map, style  # noqa: E402

GAMES = ("TWXA", "TWXB")


def stored(logs, agent="tester", gain=10, cost=0.5, games=GAMES, repeats=3, extra=(), **settings):
    attempts = settings.get("manifest", {}).get("attempts", 1)
    episodes = []
    for game, repeat, attempt in product(games, range(repeats), range(attempts)):
        first = {"score": repeat} | ({} if cost is None else {"reply": reply(prompt=100, cost=cost)})
        last = {"score": gain + attempt, "won": repeat < attempt}
        episodes.append(episode(game, [first, gain + 2 * repeat, last], repeat=repeat, attempt=attempt))
    return write_run(logs, [*episodes, *extra], agent=agent, **settings)


def suite(measure):
    games = dict.fromkeys(GAMES, SuiteGame(instances=(0,), steps=3))
    return {"suite": Suite(name="My/suite", measure=measure, games=games), "nb_steps": None}


def drawn(draw, *runs):
    """The figure, and the box of each text in it."""
    with style.paper():
        figure = draw(style.series([summarize(run) for run in runs]))
        figure.draw_without_rendering()
        texts = [*figure.legends[0].findobj(Text), *figure.axes[0].texts]
        return figure, [(text.get_text(), text.get_window_extent()) for text in texts if text.get_text()]


def inside(figure, texts):
    whole = figure.bbox.padded(0.5)
    return all(whole.contains(*box.min) and whole.contains(*box.max) for _, box in texts)


def export(capsys, logs, out, code=0):
    return tales_here(capsys, "export", logs, "--format", "figures", "--out", out, code=code).err


@pytest.mark.parametrize("measure", ["score", "final", "won"])
def test_the_interval_at_a_step_is_that_of_the_run_cut_there(tmp_path, measure):
    won = episode("TWXA", [5, {"score": 50, "won": True}, 0], repeat=3)
    run = stored(tmp_path, extra=[won], **suite(measure))
    found = curve_ci95(summarize(run), [1, 2, 3])
    assert list(found) == [1, 2, 3]
    for step, interval in found.items():
        assert interval == pytest.approx(summarize(run, step).ci95)


def test_the_charts_plot_the_runs_own_figures(tmp_path):
    run = stored(tmp_path, learning=True, manifest={"attempts": 3})
    result = summarize(run)
    axes = drawn(charts.steps, run)[0].axes[0]
    assert axes.lines[0].get_ydata()[-1] == pytest.approx(100 * result.overall, abs=0.01)
    assert axes.collections[0].get_datalim(axes.transData).y1 == pytest.approx(100 * result.ci95[1])
    point, bar = drawn(charts.cost, run)[0].axes[0].lines
    assert point.get_xydata()[0] == pytest.approx([0.5, 100 * result.overall])
    assert bar.get_ydata() / 100 == pytest.approx(result.ci95)
    line = drawn(charts.learning, run)[0].axes[0].lines[0]
    assert line.get_ydata() / 100 == pytest.approx(result.learning.curve)


@pytest.mark.slow
def test_seventeen_runs_have_each_a_name_and_a_look_that_grey_keeps(tmp_path):
    names = [*(f"model-{number}" for number in range(15)), "_hidden", "W" * 90]
    runs = [stored(tmp_path, name, place, 2.0**place - 1, repeats=1) for place, name in enumerate(names)]
    for draw in (charts.steps, charts.cost):
        figure, texts = drawn(draw, *runs)
        assert sorted(text.replace("\n", "") for text, _ in texts) == sorted(names)
        assert inside(figure, texts) and figure.get_figwidth() == 3.25
        assert all(box.y1 < figure.axes[0].bbox.y0 - 25 for _, box in texts)
        assert figure.axes[0].bbox.height > 120
        lines = figure.axes[0].lines
        assert len({(line.get_marker(), line.get_markerfacecolor() == "white") for line in lines}) == 17


@pytest.mark.slow
def test_the_heat_map_holds_every_game_on_one_page(tmp_path):
    pytest.importorskip("tales_jericho")
    figure, texts = drawn(heat_map.draw, stored(tmp_path, gain=77, games=list(env2task)[:122], repeats=1))
    assert [text for text, _ in texts].count("77") == 122
    assert inside(figure, texts) and figure.get_figwidth() == 6.75 and figure.get_figheight() < 9


def test_a_label_has_its_marks(tmp_path):
    pytest.importorskip("tales_jericho")  # it knows what a chain is
    chain = episode("JerichoEnvZork1", [{"command": "north. east", "score": 1}])
    runs = [
        write_run(tmp_path, [chain], agent="chains", protocol="paper"),
        stored(tmp_path, "broken", extra=[episode("TWXC", [0], status="failed")]),
    ]
    labels = [text for text, _ in drawn(charts.steps, *runs)[1]]
    assert labels == ["broken (partial) (2 games)", "chains (unfair) (1 game)"]


@pytest.mark.slow
def test_any_name_is_text_and_the_same_runs_give_the_same_bytes(tmp_path, capsys, monkeypatch):
    stored(tmp_path / "logs", "$\\nonsense{^$ 模型 <b>--&", learning=True, manifest={"attempts": 2})
    export(capsys, tmp_path / "logs", tmp_path / "a")
    (tmp_path / "matplotlibrc").write_text("text.usetex: True\nfont.size: 30\nsavefig.bbox: tight\n")
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1")
    command = [sys.executable, "-c", "from tales_benchmark.cli import main; raise SystemExit(main())"]
    subprocess.run(
        [*command, "export", "logs", "--format", "figures", "--out", "b"], cwd=tmp_path, check=True
    )
    first, second = ({file.name: file.read_bytes() for file in (tmp_path / own).iterdir()} for own in "ab")
    assert first == second and len(first) == 12
    assert b"/FontFile2" in first["steps.pdf"] and b"/Type3" not in first["steps.pdf"]
    assert rb"$\nonsense{^$ \u6a21\u578b" in first["steps.svg"]


@pytest.mark.slow
def test_each_suite_has_its_own_and_what_is_left_out_is_named(tmp_path, capsys):
    stored(tmp_path / "logs", cost=None, **suite("won"))
    write_run(tmp_path / "logs", [episode("TWXA", [1], status="failed")])
    (tmp_path / "steps.pdf").write_text("old")
    said = export(capsys, tmp_path / "logs", tmp_path)
    assert {file.stem for file in tmp_path.glob("*.svg")} == {"My-suite-steps", "My-suite-heat-map"}
    assert "No My-suite-cost figure: no run has a known cost.\n" in said
    assert "No steps figure: no run has a score. The one in the folder is from an earlier export." in said
    assert "is a file" in export(capsys, tmp_path / "logs", tmp_path / "steps.pdf", code=2)


def test_without_the_extra_it_says_what_to_install(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("tales_benchmark._extras.find_spec", lambda name: None)
    stored(tmp_path)
    assert "--extra figures" in export(capsys, tmp_path, tmp_path / "out", code=2)


@pytest.mark.parametrize("settings", [{}, suite("score")])
@pytest.mark.parametrize(("form", "cell"), [("markdown", r"| \$3.00 |"), ("latex", r"& \$3.00 \\")])
def test_the_tables_have_the_cost(tmp_path, capsys, settings, form, cell):
    stored(tmp_path, **settings)
    assert cell in tales_here(capsys, "export", tmp_path, "--format", form).out


@pytest.mark.slow
def test_from_three_runs_to_a_table_and_two_figures(tmp_path, capsys, monkeypatch):
    """The manual's commands."""
    pytest.importorskip("tales_twx")
    monkeypatch.chdir(tmp_path)
    commands = blocks("docs/reports.md", "sh")[0]
    printed = [tales_here(capsys, *shlex.split(line)[1:]).out for line in commands.splitlines()]
    assert "2 of 3 pairs" in printed[3]
    written = {file.name for file in (tmp_path / "paper").iterdir()}
    assert written == {"scores.tex", "steps.pdf", "steps.svg", "heat-map.pdf", "heat-map.svg"}
