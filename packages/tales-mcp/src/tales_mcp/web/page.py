"""The page's controls, and what each does."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gradio as gr

from tales import registry
from tales.errors import TalesError, UsageError
from tales_mcp.web import panels
from tales_mcp.web.markup import as_text
from tales_mcp.web.panels import Frame
from tales_mcp.web.visits import Visits

MOST_STEPS = 1000

_PLAY_CLICKED = """element.addEventListener('click', event => {
    const command = event.target.dataset.command;
    if (command !== undefined) trigger('click', {command});
});"""
_KEEP_ROOM_IN_VIEW = """new MutationObserver(() => {
    const chart = element.querySelector('.chart'), here = element.querySelector('.here');
    if (!here) return;
    const outer = chart.getBoundingClientRect(), inner = here.getBoundingClientRect();
    chart.scrollBy(inner.x + inner.width / 2 - outer.x - outer.width / 2,
                   inner.y + inner.height / 2 - outer.y - outer.height / 2);
}).observe(element, {childList: true, subtree: true, attributes: true});"""
_KEEP_END_IN_VIEW = """new MutationObserver(() => { element.querySelector('.transcript').scrollTop = 0; })
    .observe(element, {childList: true, subtree: true});"""
_FOCUS_UNLESS_TYPING = """() => {
    if (document.activeElement.matches('input')) return;
    document.querySelector('#command input')?.focus({preventScroll: true});
}"""
_QUIETLY: dict[str, Any] = {"show_progress": "hidden", "api_visibility": "private"}


def build_page(visits: Visits, first_game: str | None) -> gr.Blocks:
    actions = _Actions(visits)
    page: gr.Blocks = gr.Blocks(title="TALES", analytics_enabled=False, fill_width=True)
    with page:
        with gr.Row(elem_id="top"):
            _html(
                "<h1>TALES</h1><p>Text adventures for people and agents</p>", elem_id="title", min_width=290
            )
            game = gr.Dropdown(list(registry.envs), value=first_game or _best_known(), label="Game", scale=3)
            seed = gr.Textbox(label="Seed", placeholder="default", max_lines=1, scale=0, min_width=110)
            new_game = gr.Button("New game", variant="primary", scale=0, min_width=130)
        with gr.Row():
            with gr.Column(scale=6, min_width=320):
                transcript = _html(panels.welcome().transcript, _KEEP_END_IN_VIEW, elem_id="transcript")
                with gr.Tab("Play"):
                    command = gr.Textbox(
                        label="Command",
                        container=False,
                        placeholder="Type a command, such as “look”, and press Enter",
                        max_lines=1,
                        elem_id="command",
                    )
                    hints = gr.Checkbox(label="Show valid commands", container=False, elem_id="hints")
                    valid = _html("", _PLAY_CLICKED, elem_id="valid")
                with gr.Tab("Watch an agent", visible=bool(visits.roster.agents), render_children=True):
                    choices, watch, stop = _agent_controls(visits)
            with gr.Column(scale=5, min_width=320):
                status = _html(panels.welcome().status, elem_id="status")
                chart = _html(panels.welcome().map, _KEEP_ROOM_IN_VIEW, elem_id="map")

        frame = [transcript, status, chart]
        starts = [new_game.click, page.load] if first_game else [new_game.click]
        started = gr.on(
            starts, actions.new_game, [game, seed], frame, show_progress_on=status, api_visibility="private"
        )
        started.success(None, js=_FOCUS_UNLESS_TYPING)
        command.submit(actions.play, command, frame, trigger_mode="multiple", **_QUIETLY)
        command.submit(None, outputs=command, js="() => ''")
        valid.click(actions.play_clicked, outputs=frame, **_QUIETLY)
        # One listener for both: it asks once at a time, so no old answer arrives after a newer one.
        changes = [transcript.change, hints.change]
        gr.on(changes, actions.valid_commands, hints, valid, trigger_mode="always_last", **_QUIETLY)
        watch.click(actions.watch, [game, seed, *choices], frame, trigger_mode="multiple", **_QUIETLY)
        stop.click(actions.stop, **_QUIETLY)
        page.unload(actions.leave)
    page.max_threads = 3 * visits.lobby.max_games + 8  # a visitor who watches an agent holds one
    page.queue(default_concurrency_limit=None)
    return page


def _agent_controls(visits: Visits) -> tuple[list[gr.components.Component], gr.Button, gr.Button]:
    names = list(visits.roster.agents)
    with gr.Row():
        agent = gr.Dropdown(names, value=next(iter(names), None), label="Agent", min_width=140)
        steps = gr.Number(100, label="Steps", precision=0, min_width=90)
        pause = gr.Slider(0, 3, 0.6, step=0.1, label="Seconds per step", scale=2, min_width=220, buttons=[])
    with gr.Row(elem_id="go"):
        assists = gr.CheckboxGroup(
            [("Tell it valid commands", "admissible-commands"), ("Tell it rooms and objects", "inspect")],
            value=["admissible-commands", "inspect"],
            label="Assists",
            container=False,
            min_width=300,
        )
        watch = gr.Button("Watch", variant="primary", scale=0, min_width=90)
        stop = gr.Button("Stop", scale=0, min_width=90)
    return [agent, assists, steps, pause], watch, stop


def _html(value: str, script: str | None = None, **options: Any) -> gr.HTML:
    return gr.HTML(value, js_on_load=script, apply_default_css=False, **options)


def _best_known() -> str:
    return "JerichoEnvZork1" if "JerichoEnvZork1" in registry.envs else registry.envs[0]


class _Actions:
    """Turns Gradio's events into those of `Visits`."""

    def __init__(self, visits: Visits) -> None:
        self._visits = visits

    def new_game(self, game: str | None, seed: str | None, request: gr.Request) -> Frame:
        with _explained():
            return self._visits.new_game(_visitor(request), *_instance(game, seed))

    def play(self, command: str | None, request: gr.Request) -> Frame:
        with _explained():
            return self._visits.play(_visitor(request), command or "")

    def play_clicked(self, event: gr.EventData, request: gr.Request) -> Frame:
        return self.play(str(event.command), request)

    def valid_commands(self, wanted: bool, request: gr.Request) -> str:
        with _explained():
            return panels.commands(self._visits.valid_commands(_visitor(request)) if wanted else None)

    def watch(
        self,
        game: str | None,
        seed: str | None,
        agent: str,
        assists: list[str],
        steps: int | None,
        pause: float,
        request: gr.Request,
    ) -> Iterator[Frame]:
        with _explained():
            if not steps or not 1 <= steps <= MOST_STEPS:
                raise UsageError(f"Give the agent from 1 to {MOST_STEPS} steps.")
            yield from self._visits.watch(
                _visitor(request),
                *_instance(game, seed),
                agent=agent,
                assists=assists,
                nb_steps=steps,
                pause=pause,
            )

    def stop(self, request: gr.Request) -> None:
        self._visits.stop(_visitor(request))

    def leave(self, request: gr.Request) -> None:
        self._visits.leave(_visitor(request))


def _visitor(request: gr.Request) -> str:
    return str(request.session_hash)


def _instance(game: str | None, seed: str | None) -> tuple[str, int | None]:
    if not game:
        raise UsageError("Pick a game from the list.")
    if (seed := (seed or "").strip()) and not (seed.isdecimal() and len(seed) < 20):
        raise UsageError("The seed has to be a whole number, 0 or more. Leave it empty for the default.")
    return game, int(seed) if seed else None


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except TalesError as error:
        raise gr.Error(as_text(str(error)), title="TALES", print_exception=False) from None
