"""TALES as a verifiers environment: `vf-eval tales-verifiers --env.taskset.games GAME`."""

from tales_verifiers._env import TalesConfig, TalesEnv, TalesEnvConfig, TalesTaskset
from tales_verifiers._harness import ChatHarness

__all__ = ["ChatHarness", "TalesConfig", "TalesEnv", "TalesEnvConfig", "TalesTaskset"]
