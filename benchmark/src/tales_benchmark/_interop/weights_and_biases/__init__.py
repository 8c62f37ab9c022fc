"""Weights & Biases: logging episodes to it, and continuing runs from it. See `docs/running.md`."""

import os

from tales_benchmark._extras import require_extra

ORIGIN = "wandb"
"""That of a run which was rebuilt from the tables that TALES logged."""
ROLLOUT = "episode/rollout"


def require_wandb() -> None:
    require_extra("wandb", "W&B", "Runs are stored without it.")


def project() -> str:
    return os.environ.get("WANDB_PROJECT") or "tales"
