"""Tool calls, compactions and whole requests on the report page, and in the export of calls."""

import json
import re

import pytest
from playwright.sync_api import expect

import tales_benchmark
from support.browsers import low_contrast, on_one_screen
from support.model_server import Answer, ModelServer
from support.needs import need_games
from support.stored_runs import episode, reply, tales_here, write_run
from tales.store import Call, Message, Note, find_runs
from tales_benchmark.cli import main
from tales_hosting._agent.difference import difference

HOSTILE = "<img src=x onerror=alert(1)>"
TURN = [
    ("note", {"text": f"The house is white. {HOSTILE}"}),
    ("play", {"command": "north"}),
    ("play", {"command": "west"}),
    ("map", {}),
    ("fly", {}),
]


def model(request):
    if request.messages[-1][1].startswith("[Compaction]"):
        return "I walked about."
    functions = [{"name": name, "arguments": json.dumps(given)} for name, given in TURN]
    calls = [{"id": f"c{n}", "type": "function", "function": each} for n, each in enumerate(functions)]
    return Answer(None, "tool_calls", {"tool_calls": calls})


def growing(steps, attempt=0):
    """An episode whose one message grows, through characters that JavaScript counts twice."""
    header, (opening, *played, end) = episode("TWXA", [0] * steps, attempt=attempt)
    records, last = [opening], []
    for step in played:
        seen = "It creaks." if step.step > 1 else opening.text
        sent = [Message("system", "Play."), Message("user", "🗝 Earlier,\r\n" * 5 * step.step + seen)]
        call = Call(step=step.step, request=difference(sent, last, seen), reply=reply(prompt=7, cost=0.25))
        if attempt and not last:
            call = call.model_copy(update={"request": [(0, 2)], "from_last_attempt": True})
        records, last = [*records, call, step], sent
    return header, [*records, end]


def write_page(logs):
    assert main(["report", str(logs), "--html", str(logs / "report.html")]) == 0
    return logs / "report.html"


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    need_games("JerichoEnvZork1")
    logs = tmp_path_factory.mktemp("logs")
    with ModelServer(model) as server:
        for agent, more in [("tools", {"compact_at": 1000}), ("zero-shot", {})]:
            flags = {"llm": "loopback", "api_base": server.url, **more}
            tales_benchmark.run(agent, "zork1", agent_args=flags, nb_steps=20, quiet=True, log_dir=logs)
    write_run(logs, [growing(4), growing(3, 1)], agent="growing", learning=True, manifest={"attempts": 2})
    output = Note(step=1, kind="harness-output", message=f"Started.\n{HOSTILE}")
    write_run(logs, [episode("TWXA", [1], extra=[output])], agent="harness")
    write_page(logs)
    return logs


@on_one_screen
def test_tool_calls_notes_compactions_and_a_harnesss_output(open_page, logs):
    page = open_page((logs / "report.html").as_uri())
    page.locator('#heat a[title^="JerichoEnvZork1, tools"]').click()
    first = page.locator("#step-1")
    expect(first.locator(".noted")).to_have_text(f"NoteThe house is white. {HOSTILE}")
    expect(first.locator(".tool")).to_contain_text(["north", "west", "map", "fly"])
    expect(first.locator("pre.bad")).to_contain_text("Error:")
    expect(first.locator("details")).to_have_text(re.compile("^Result.*West of House", re.S))
    expect(page.locator(".compaction").first).to_contain_text(re.compile("summarised.*I walked about"))

    # The second step has no call of its own.
    page.locator("#step-2 .answer").click()
    page.keyboard.press("r")
    expect(page.locator("#request-heading")).to_contain_text("Request 1 of tools")
    expect(page.locator("#request summary")).to_have_text(["Options", "3 tools"])
    assert low_contrast(page) == []
    page.keyboard.press("Escape")
    expect(page.locator("#request")).to_be_hidden()
    expect(page.locator(".row.current")).to_have_id("step-2")

    for query, shown in [("house is white", ".noted"), ("Started. <img", "details")]:
        page.locator("#search").fill(query)
        page.locator("#search").press("Enter")
        expect(page.locator("#results-heading")).to_contain_text(query)
        page.locator(".hit").first.click()
        expect(page.locator(f".current {shown}")).to_contain_text(HOSTILE)
    expect(page.locator("#transcript h2")).to_contain_text("harness (outside TALES)")
    assert page.locator("img").count() == 0


@on_one_screen
def test_every_request_is_rebuilt_as_it_was_sent(open_page, logs):
    page = open_page((logs / "report.html").as_uri())
    shown = """async ([run, key, number]) => {
        await showRequest(episodes.find((one) => one.run.id === run && one.key === key), number);
        const texts = (box, query) => [...box.querySelectorAll(query)].map((part) => part.textContent);
        return {
            messages: [...byId("sent").children].map((message) => texts(message, ".content, .tool")),
            options: texts(byId("request"), "details pre").map((text) => JSON.parse(text)),
        };
    }"""
    compared = 0
    for run in find_runs([logs]):
        for log in run.episodes():
            for number, (_, messages, options) in enumerate(log.requests(), 1):
                rest = {name: value for name, value in options.items() if name != "tools"}
                assert page.evaluate(shown, [run.manifest.id, log.header.key, number]) == {
                    "messages": [
                        [each.content, *(f"{c.name} {c.arguments} ({c.id})" for c in each.tool_calls)]
                        for each in messages
                    ],
                    "options": [rest, *filter(None, [options.get("tools")])],
                }
                compared += 1
    assert compared > 37


def test_the_page_grows_in_line_with_the_steps(tmp_path):
    sizes = []
    for steps in (1, 100, 400):
        write_run(tmp_path / str(steps), [growing(steps)], nb_steps=steps)
        sizes.append(write_page(tmp_path / str(steps)).stat().st_size)
    assert sizes[2] - sizes[0] < 5 * (sizes[1] - sizes[0])


def test_each_exported_call_has_its_tokens_and_cost(tmp_path, capsys):
    write_run(tmp_path, [growing(2)])
    rows = map(json.loads, tales_here(capsys, "export", tmp_path, "--format", "chat-calls").out.splitlines())
    assert [(row["tokens"], row["cost"], row["usage"]["prompt"]) for row in rows] == [(7, 0.25, 7)] * 2


@on_one_screen
def test_a_link_into_a_long_transcript_lands_on_its_step_and_far_rows_are_not_laid_out(open_page, tmp_path):
    write_run(tmp_path, [episode("TWXA", [0] * 1000)])
    page = open_page(write_page(tmp_path).as_uri() + "#run=&step=900")
    expect(page.locator(".row.current")).to_have_id("step-900")
    page.evaluate("new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))")
    assert abs(page.evaluate("byId('step-900').getBoundingClientRect().top - toolbarBottom()")) < 2
    assert not page.evaluate("byId('step-600').lastChild.checkVisibility({contentVisibilityAuto: true})")
