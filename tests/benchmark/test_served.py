"""A run belongs to the weights that played it. The servers answer as each project's source does."""

import itertools
import json
import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from support.needs import ROOT
from tales.store import find_runs
from tales_benchmark._runner import same_model
from tales_benchmark._runner.plan import Plan

pytest.importorskip("tales_agents")
tales_models = pytest.importorskip("tales_models")

STARTS = itertools.count()


def cards(*models):
    each_start = {"created": next(STARTS), "max_model_len": next(STARTS)}
    return {"/v1/models": {"object": "list", "data": [model | each_start for model in models]}}


def vllm(weights, name="m"):
    return cards({"id": name, "owned_by": "vllm", "root": f"/home/ann/{weights}", "parent": None})


def adapter(weights, base="base"):
    return cards({"id": "b", "root": f"/{base}"}, {"id": "m", "root": f"/{weights}", "parent": "b"})


def sglang(weights, version="default", path="/model_info"):
    info = {"model_path": f"/{weights}", "weight_version": version}
    return cards({"id": "m", "owned_by": "sglang", "root": "m"}) | {path: info}


def llama_cpp(weights, size=9):
    meta = {"n_params": 7, "size": size, "n_ctx": next(STARTS)}
    return cards({"id": "any", "owned_by": "llamacpp", "meta": meta}) | {"/props": {"model_path": weights}}


def ollama(weights):
    tags = [{"name": "other:latest", "digest": "0"}, {"name": "m:latest", "digest": weights}]
    listed = cards(*({"id": tag["name"], "owned_by": "library"} for tag in tags))
    return listed | {"/api/tags": {"models": tags}}


SILENT = {
    "nothing": {},
    "only the name": cards({"id": "m", "root": "m"}),
    "another model": cards({"id": "other", "root": "/other"}),
    "a router": llama_cpp("none"),
    "nonsense": {"/v1/models": {"data": [1, {"id": []}, {"id": "m", "parent": []}]}, "/api/tags": [1]},
}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.send(next(self.server.statuses, 200), self.server.pages.get(self.path))

    def do_POST(self):
        self.server.asked.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["model"])
        choice = {"index": 0, "message": {"role": "assistant", "content": "jump"}, "finish_reason": "stop"}
        self.send(200, {"choices": [choice], "usage": {"prompt_tokens": 9, "completion_tokens": 1}})

    def send(self, status, document):
        body = json.dumps(document).encode()
        self.send_response(404 if document is None else status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def serve():
    servers = []

    def start(pages):
        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        server.pages, server.asked, server.statuses = pages, [], iter(())
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def play(cli):
    def run(server, *flags, agent=("zero-shot", "--llm", "m"), code=0):
        """The number of replies that were paid for, or the message of a refusal."""
        server.asked.clear()
        where = "--api-base", server.url, "--envs", "ladder", "--nb-steps", 4
        output = cli("run", *agent, *where, *flags, code=code)
        return output if code or "--dry-run" in flags else len(server.asked)

    return run


HALF = "--max-tokens", 20


def weights(server):
    return tales_models.Model(llm="m", api_base=server.url).served().weights


@pytest.mark.parametrize("kind", [vllm, adapter, sglang, llama_cpp, ollama])
def test_a_server_tells_its_weights_apart_and_not_its_starts(serve, kind):
    first, again, other = (weights(serve(kind(name))) for name in ("a", "a", "b"))
    assert first and other and first == again != other


def test_all_that_a_server_says_of_its_weights_counts(serve):
    said = [adapter("a"), adapter("a", "b"), sglang("a"), sglang("a", "2"), llama_cpp("a"), llama_cpp("a", 8)]
    assert len({weights(serve(pages)) for pages in said}) == len(said)
    assert weights(serve(sglang("a", path="/get_model_info"))) == weights(serve(sglang("a")))


@pytest.mark.parametrize("kind", SILENT)
def test_a_name_says_nothing(serve, kind):
    assert weights(serve(SILENT[kind])) is None


def test_the_same_weights_resume_anywhere_and_others_are_another_run(serve, play, cli):
    first, moved = serve(vllm("100")), serve(vllm("100"))
    assert [play(first, *HALF), play(serve(vllm("200"))), play(moved), play(first)] == [2, 4, 2, 0]
    first.pages = vllm("300")
    assert (play(first), len(find_runs(["logs"]))) == (4, 3)
    stored = "".join(path.read_text() for path in Path("logs").rglob("*.json*"))
    assert "127.0.0.1" not in stored and "/ann/" not in stored


@pytest.mark.parametrize(("before", "after"), [({}, {}), (vllm("a"), {}), ({}, vllm("a"))])
def test_where_a_server_does_not_say_the_user_has_to(serve, play, before, after):
    first, second = serve(before), serve(after)
    assert [play(first, "--max-tokens", 10), play(first, *HALF)] == [1, 1]
    for flags in ((), ("-ff",), ("--shard", "1/2"), ("--nb-steps", 5, "--continue-from")):
        refusal = play(second, *flags, code=2)
        assert "--same-run" in refusal and "--tag" in refusal and not second.asked
    assert [play(second, "--tag", "new"), play(second, "--same-run"), play(second)] == [4, 2, 0]
    assert "127.0.0.1" not in "".join(path.read_text() for path in Path("logs").rglob("*.json*"))


def test_an_option_that_may_be_a_key_or_a_setting_must_not_change(serve, play):
    server, body = serve(vllm("a")), '{"run_token": "experiment-2026-0%d"}'
    assert [play(server, "--extra-body", body % 1) for _ in range(2)] == [4, 0]
    assert "run_token has changed" in play(server, "--extra-body", body % 2, code=2)


def test_a_silent_server_is_not_matched_to_one_of_several_runs(serve, play):
    play(serve(vllm("a")))
    play(serve(vllm("b")))
    assert "any of the runs" in play(serve({}), "--same-run", code=2)


def test_shards_are_one_run_only_with_the_same_weights(serve, play):
    for shard, name in enumerate("aab"):
        play(serve(vllm(name)), "--repeats", 3, "--shard", f"{shard}/3")
    assert sorted(len(run.folders) for run in find_runs(["logs"])) == [1, 2]


def test_other_weights_continue_nothing(serve, play):
    play(serve(vllm("a")))
    longer = "--nb-steps", 5, "--continue-from"
    assert "model_weights" in play(serve(vllm("b")), *longer, "logs", code=2)
    assert [play(serve(vllm(name)), *longer) for name in "ba"] == [5, 1]


def test_an_alias_counts_by_the_model_that_it_names(serve, cli, workdir, monkeypatch):
    monkeypatch.setenv("LLM_USER_PATH", str(workdir))
    server = serve({})
    for name in ("big", "small", "big"):
        entry = {"model_id": "mine", "model_name": name, "api_base": server.url}
        Path("extra-openai-models.yaml").write_text(json.dumps([entry]))
        cli("run", "zero-shot", "--llm", "mine", "--envs", "ladder", "--nb-steps", 1)
    assert server.asked == ["big", "small"]


OWN = """
import os, tales
from tales.journal import Message
from tales_models import Model

build = lambda: Model(llm="m", api_base=os.environ["SERVER"])
IMPORTED = build() if os.environ["BUILT"] == "on import" else None

class Own(tales.Agent):
    def __init__(self, **flags):
        self.parts = [build() if os.environ["BUILT"] == "with the agent" else IMPORTED]

    def act(self, obs, *_):
        return (self.parts[0] or build()).complete([Message("user", obs)]).text

def flags(parser):
    parser.add_argument("--api-base")
    parser.add_argument("--llm", default="m" if os.environ["BUILT"] == "late" else None)

tales.agent.register("own", "", Own, flags)
"""


@pytest.mark.parametrize("built", ["on import", "with the agent", "late"])
def test_it_holds_for_a_users_agent(serve, play, monkeypatch, built):
    Path("own.py").write_text(OWN)
    monkeypatch.setenv("BUILT", built)
    paid = []
    for name in "aab":
        monkeypatch.setenv("SERVER", (server := serve(vllm(name))).url)
        paid.append(play(server, agent=("--agent", "own.py", "own")))
    assert paid == [4, 0, 4]


def test_a_server_that_is_down_allows_only_a_dry_run(serve, play, monkeypatch):
    monkeypatch.setattr("tales_hosting._agent.matching.PATIENCE", {"unreachable": 0})
    server = serve(vllm("a"))
    play(server, *HALF)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        server.url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        assert "at most 2 steps" in play(server, "--dry-run")
        assert "at most 4 steps" in play(server, "--dry-run", "--tag", "new")
        assert all("can't be reached" in play(server, *flags, code=2) for flags in ((), ("--tag", "new")))
    assert len(find_runs(["logs"])) == 1


def test_a_server_that_is_loading_is_waited_for(serve, play):
    server = serve(vllm("a"))
    server.statuses = iter([503])
    play(server)
    assert find_runs(["logs"])[0].manifest.settings.weights["m"].startswith("a@")


@pytest.mark.parametrize("pages", [{}, vllm("a", "loopback")], ids=["silent", "vllm"])
def test_an_unfinished_run_of_format_1_resumes_and_then_keeps_to_its_model(serve, play, cli, pages):
    name, agent = (
        "zero-shot_loopback_e385d33e1a4c",
        ("zero-shot", "--llm", "loopback", "--admissible-commands"),
    )
    folder = shutil.copytree(ROOT / "tests/fixtures/first-release-agents" / name, Path("logs", name))
    log = folder / "episodes/ToyLadder.r0.jsonl"
    log.write_text("".join(log.read_text().splitlines(keepends=True)[:6]))
    server = serve(pages)
    assert [play(server, agent=agent), play(server, agent=agent)] == [2, 0]
    (run,) = find_runs(["logs"])
    assert (run.folders, run.manifest.format, run.episode("ToyLadder.r0").status) == (
        (folder,),
        3,
        "finished",
    )
    cli("verify", "logs")
    assert "--same-run" in play(serve({}), agent=agent, code=2)
    if pages:
        assert [play(serve(vllm(name, "loopback")), agent=agent) for name in "ab"] == [0, 4]


@pytest.mark.parametrize("file", ["trained/model.safetensors", "trained.gguf"])
def test_weights_that_are_overwritten_at_their_path_are_noticed(serve, play, file):
    path = Path(file).absolute()
    path.parent.mkdir(exist_ok=True)
    root = path.parent if "/" in file else path
    server = serve(cards({"id": "m", "root": str(root)}))
    path.write_bytes(b"header" * 999 + b"a" * 99_999)
    assert play(server, "--max-tokens", 10) == 1
    path.write_bytes(path.read_bytes())
    assert play(server, *HALF) == 1
    path.write_bytes(b"header" * 999 + b"b" * 99_999)
    assert "weights have changed" in play(server, code=2)


@pytest.mark.parametrize("interval", [0, 1000])
def test_what_a_swapped_server_played_is_not_kept(serve, play, cli, monkeypatch, interval):
    class Swapped(dict):
        def get(self, path):
            return vllm("b" if len(server.asked) > 5 else "a").get(path)

    monkeypatch.setattr(same_model, "INTERVAL", interval)
    server, flags = serve(Swapped()), ("--repeats", 2, "--concurrency", 1)
    assert "m is now b@" in play(server, *flags, code=2)
    server.pages = vllm("a")
    assert play(server, *flags) == (8 if interval else 4)
    cli("verify", "logs")


def test_silent_shards_that_start_together_see_each_other(serve, play, monkeypatch):
    first, second, locate = serve({}), serve({}), Plan.locate

    def meanwhile(plan):
        monkeypatch.setattr(Plan, "locate", locate)
        assert play(first, "--repeats", 2, "--shard", "1/2") == 4
        return locate(plan)

    monkeypatch.setattr(Plan, "locate", meanwhile)
    for _ in range(2):
        assert "--same-run" in play(second, "--repeats", 2, "--shard", "2/2", code=2)
    assert play(second, "--repeats", 2, "--shard", "2/2", "--same-run") == 4
