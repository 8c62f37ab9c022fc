"""Where games run: in this process, or in engine processes under a time limit."""

from tales.engines.hosts import EnginePool, Host, LocalHost, Stale

__all__ = ["EnginePool", "Host", "LocalHost", "Stale"]
