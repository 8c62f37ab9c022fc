"""Every test runs offline, with a home of its own and no provider's key."""

import gc
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from support.needs import NO_GAMES, ROOT, SHARED

pytest_plugins = ["support.browsers", "support.plugins"]


def pytest_addoption(parser):
    parser.addoption("--exhaustive", action="store_true", help="also run the long sweeps")
    parser.addoption("--quick", action="store_true", help="leave out the tests that are marked slow")
    parser.addoption("--every", type=int, default=1, metavar="N", help="run only every Nth test")


def pytest_configure(config):
    # Neither luck nor a busy machine decides an ordinary run. The search for new cases is a sweep.
    sweep = config.getoption("--exhaustive")
    settings.register_profile(
        "tales",
        max_examples=5000 if sweep else 150,
        derandomize=not sweep,
        database=None,
        deadline=None,
        suppress_health_check=[HealthCheck.too_slow],
    )
    settings.load_profile("tales")

    # A background job ignores Ctrl-C, and so would each process that a test interrupts.
    signal.signal(signal.SIGINT, signal.default_int_handler)

    shared_games = SHARED / "games"
    cache = shared_games if shared_games.is_dir() else Path.home() / ".cache" / "tales"
    os.environ.setdefault("TALES_CACHE_HOME", str(cache))
    os.environ.setdefault("TALES_TESTS_REAL_HOME", str(Path.home()))

    home = Path(tempfile.mkdtemp(prefix="tales-home-"))
    config.add_cleanup(lambda: shutil.rmtree(home, ignore_errors=True))
    # Generated games take seconds each, so they outlive the temporary home.
    generated = ROOT / ".tools" / "test-cache"
    generated.mkdir(parents=True, exist_ok=True)
    (home / ".cache").mkdir()
    (home / ".cache" / "tales").symlink_to(generated)

    for name in [name for name in os.environ if name.endswith(("_KEY", "_BASE_URL"))]:
        del os.environ[name]
    os.environ.update(
        HOME=str(home),
        LLM_USER_PATH=str(home / "llm"),
        TALES_OFFLINE="1",
        PYTHONPATH=str(ROOT / "tests" / "support" / "startup"),
        OPENBLAS_NUM_THREADS="1",  # or its threads spin in each process that imports NumPy
        FASTMCP_CHECK_FOR_UPDATES="off",
        GRADIO_ANALYTICS_ENABLED="False",
        WANDB_MODE="offline",
        WANDB_ERROR_REPORTING="false",
    )


def pytest_collection_modifyitems(config, items):
    left_out = set() if config.getoption("--exhaustive") else {"exhaustive"}
    left_out |= {"slow"} if config.getoption("--quick") else set()
    wanted = {item: not any(map(item.get_closest_marker, left_out)) for item in items}
    config.hook.pytest_deselected(items=[item for item in items if not wanted[item]])
    # The longest files first, so that parallel workers finish together.
    items[:] = sorted(filter(wanted.get, items), key=lambda item: item.path.parent.name != "integration")
    items[:] = items[:: config.getoption("--every")]


def pytest_collection_finish():
    gc.freeze()  # or each collection of garbage walks every imported library


def pytest_unconfigure(config):
    """After pytest's own summary, so that it is the last line."""
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    skipped = terminal.stats.get("skipped", []) if terminal else []
    if count := sum(NO_GAMES in str(report.longrepr) for report in skipped):
        terminal.write_line(f"{count} skipped for lack of games. To get them: scripts/tales data download")


@pytest.fixture
def workdir(tmp_path, monkeypatch):
    """An empty working directory."""
    folder = tmp_path / "work"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder
