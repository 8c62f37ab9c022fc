import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from support.cli import episodes, tales
from support.docs import blocks
from support.model_server import ModelServer
from support.needs import ROOT, need_games
from support.plugins import write_package

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]


@pytest.mark.slow
def test_the_tutorial_runs_and_prints_what_it_shows(workdir):
    need_games("zork1", "detective")
    printed = []
    with ModelServer() as server:
        for command in "".join(blocks("docs/tutorial.md", "bash")).splitlines():
            args = [path for word in shlex.split(command)[1:] for path in sorted(Path().glob(word)) or [word]]
            key = {"OPENAI_API_KEY": "a-test-key"} if "--max-cost" in command else {}
            done = tales(*args, env={"OPENAI_BASE_URL": server.url, **key}, input="open mailbox\n")
            printed += [line.rstrip() for line in done.stdout.splitlines()]
        (paid,) = Path("logs").glob("zero-shot_*")
        assert server.count == sum(len(log.steps) for log in episodes(paid).values()) == 100
    shown = "".join(blocks("docs/tutorial.md", "text")).splitlines()
    assert shown
    assert [line for line in shown if line not in printed] == []
    assert "JerichoEnvDetective" in Path("report.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_agents_page_runs(workdir):
    need_games("TWXCoinCollector")
    *files, script = blocks("docs/agents.md", "python")
    for source, command in zip(files, blocks("docs/agents.md", "bash"), strict=True):
        Path(source.splitlines()[0].removeprefix("# ")).write_text(source)
        with ModelServer(lambda request: "take coin") as server:
            env = {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "a-test-key"}
            assert "Overall 100.0%" in tales(*shlex.split(command)[1:], env=env).stdout
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert re.fullmatch(r"[\d.]+ \[[\d.]+, [\d.]+\]\n", done.stdout)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []


def test_the_command_reference_is_current():
    code = "import cli_reference as c; assert c.reference() == c.PAGE.read_text(), 'regenerate it'"
    subprocess.run([sys.executable, "-c", code], cwd=ROOT / "scripts", check=True)


@pytest.mark.parametrize(
    ("line", "word"), [("tales ve", "verify"), ("tales run react --cot-te", "--cot-temp")]
)
def test_shell_completion(tmp_path, line, word):
    env = {"_ARGCOMPLETE": 1, "COMP_LINE": line, "COMP_POINT": len(line)}
    tales(env=env | {"_ARGCOMPLETE_STDOUT_FILENAME": tmp_path / "words"})
    assert (tmp_path / "words").read_text().strip() == word


def test_tale_suites_command_line_works_in_a_clone(workdir):
    need_games("zork1")
    flags = ["--agent", "agents/walkthrough.py", "walkthrough", "--env", "JerichoEnvZork1"]
    done = subprocess.run([sys.executable, ROOT / "benchmark.py", *flags], capture_output=True, text=True)
    assert "Overall 29.1%" in done.stdout


def test_the_doctor_notices_tale_suite(tmp_path):
    write_package(tmp_path, "tale_suite", "none", {}, "")
    assert "also owns `import tales`" in tales("doctor", env={"PYTHONPATH": tmp_path}, code=1).stdout
