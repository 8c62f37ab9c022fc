"""Turn the flags that `run` and `evaluate` share into a trial's rules and a model."""

import io
import os
from argparse import Namespace
from pathlib import Path

from dotenv import dotenv_values

from tales.errors import UsageError
from tales.settings import offline
from tales.text import did_you_mean, read_text
from tales_course._model import providers
from tales_course._results import Rules
from tales_hosting.commandline import say
from tales_jericho import STORIES, fetch_story

# The true score of these is only in the game's text. Submissions and the replay read it from memory.
MISREAD_GAMES = {"murdac"}


def rules(args: Namespace, stop_overruns: bool) -> Rules:
    game = args.game.strip().lower().removeprefix("jerichoenv")
    if game not in STORIES:
        hint = did_you_mean(game, STORIES)
        raise UsageError(f"Jericho has no game {args.game!r}. {hint}--list-games names them.")
    if game in MISREAD_GAMES:
        raise UsageError(
            f"{game} can't be graded, because Jericho reads its score wrongly. Choose another game with -g."
        )
    return Rules(
        game=game,
        story=fetch_story(game),
        max_steps=args.max_steps,
        time_limit=args.time_limit,
        max_calls=args.max_calls or 10 * args.max_steps,
        max_commands=2 * args.max_steps + 10 if stop_overruns else None,
        passed_variables=tuple(args.pass_env),
        verbose=args.verbose,
    )


def provider(args: Namespace, near: Path | None) -> providers.Provider | None:
    """`near` is a single submission, whose own `.env` may hold the token."""
    token = None if offline() else _hugging_face_token([*([near.resolve()] if near else []), Path.cwd()])
    if token and not (args.llm or args.api_base):
        say("Chat calls go to Hugging Face, on the account of your HF_TOKEN.")
    return providers.choose(args.llm, args.api_base, args.key, token, args.max_retries)


def _hugging_face_token(folders: list[Path]) -> str | None:
    """The course keeps it in a `.env`, in the submission or beside it."""
    files = [place / ".env" for folder in folders for place in (folder, folder.parent)]
    stored = (
        dotenv_values(stream=io.StringIO(read_text(file))).get("HF_TOKEN") for file in files if file.is_file()
    )
    return os.environ.get("HF_TOKEN") or next(filter(None, stored), None)
