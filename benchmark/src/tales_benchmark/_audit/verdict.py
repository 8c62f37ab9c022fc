"""What an audit has proven of a run, and what it has not, in words."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from tales_benchmark._audit import Finding
from tales_benchmark._audit.agents import has_own_prompt
from tales_benchmark._report.caveats import MISREAD, on_absent_episodes, on_unscored_episodes, qualifiers
from tales_benchmark._report.wording import count
from tales_benchmark.results import RunResult


def verdict(result: RunResult, findings: Mapping[str, Finding], unchecked: str | None) -> Iterator[str]:
    """The lines to print. `unchecked` says why the agent could not be run again, if it could not."""
    faults = {key: finding for key, finding in findings.items() if finding.kind != "AGENT NOT CHECKED"}
    for key, finding in sorted(faults.items()):
        yield f"{finding.kind} {key}: {finding.message}"

    played = (episode for episode in result.episodes if episode.steps or episode.status != "failed")
    verified = [episode for episode in played if episode.path and episode.path.stem not in faults]
    doubtful = [episode.key for episode in verified if unchecked or episode.key in findings]
    against = "the game alone" if doubtful else "the game and the agent"
    counted = f"{result.folders[0]}: {len(verified)} of {result.completion.total} episodes verified"
    yield f"{counted} against {against}." if verified else f"{counted}."

    proven = replace(result, episodes=tuple(verified))
    if (score := proven.overall) is None or "run.json" in faults:
        yield f"No score is verified; {qualifiers(result)}."
    else:
        terms = f"; by its own account, {qualifiers(result)}" if doubtful else f"; {qualifiers(result)}"
        yield f"The verified score is {score:.1%}, on {count(len(proven.games), 'game')}{terms}."
    if doubtful:
        reason = f"{unchecked}." if unchecked else f"{doubtful[0]}: {findings[doubtful[0]].message}"
        yield (
            f"AGENT NOT CHECKED in {count(len(doubtful), 'episode')}: {reason} The commands earn the score, "
            "but nothing shows who chose them, or with what help."
        )
    elif verified and has_own_prompt(result.settings):
        yield "The run has a system prompt of its own, or examples. Read them in the logs for hints."

    if verified and (step := result.settings.at_step):
        yield (
            f"The steps up to step {step} are inherited, and were verified against the game alone: nothing "
            "here shows who chose them, or with what help."
        )
    for key in result.old_scores:
        yield f"NOTE {key}: it was {MISREAD}."
    for state in ("failed", "unfinished"):
        yield from on_unscored_episodes(result, state)
    yield from on_absent_episodes(result)
