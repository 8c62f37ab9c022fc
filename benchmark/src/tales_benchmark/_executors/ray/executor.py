"""The driver's side: it gives episodes to the nodes, and passes their records to the run's store."""

import os
import threading
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Any

from tales.errors import RunStopped
from tales.store import Sink
from tales_benchmark._executors.local import Task, WorkerLost
from tales_benchmark._executors.ray.connection import connected
from tales_benchmark._executors.ray.node import Done, Node, Request
from tales_benchmark._executors.ray.shipping import PackedAgent, cached_paths, pack_data
from tales_hosting import AgentSpec


def forwarded_variables(agent: Any) -> dict[str, str]:
    """The environment variables that a node needs to play this agent: those that its models read."""
    names = {"TALES_ENGINE_TIMEOUT"}
    for part in (agent, *getattr(agent, "__dict__", {}).values()):
        if hasattr(type(part), "environment_variables"):
            names.update(part.environment_variables)
    # An agent that is not ours may call any service by itself.
    endings = () if type(agent).__module__.startswith("tales_agents.") else ("_API_KEY", "_BASE_URL")
    return {name: value for name, value in os.environ.items() if name in names or name.endswith(endings)}


@dataclass
class _Worker:
    node_id: str
    actor: Any
    ready: Any
    episodes: int = 0
    sending_data: threading.Lock = field(default_factory=threading.Lock)


class RayExecutor:
    """One actor on each node that has CPUs. A node that joins gets one at the next episode."""

    def __init__(self, agent: AgentSpec, sample: object, address: str | None, concurrency: int) -> None:
        address = None if address == "local" else address
        self._agent, self._concurrency = PackedAgent.of(agent), concurrency
        homes = {name: value for name, value in os.environ.items() if name.endswith("HOME") and not address}
        self._environment = forwarded_variables(sample) | homes
        self._workers: dict[str, _Worker] = {}
        self._lock = threading.Lock()
        self._connection = ExitStack()
        self._connection.enter_context(connected(address))

    def play(self, task: Task, sink: Sink) -> None:
        import ray
        from ray import exceptions

        worker = self._least_busy()
        try:
            ray.get(worker.ready)
            self._send_data(worker, task)
            request: Request = ray.get(worker.actor.begin.remote(task))
            while not isinstance(request, Done):
                request = ray.get(worker.actor.answer.remote(task.past.header.key, _serve(request, sink)))
        except exceptions.RayError as error:
            if isinstance(error, exceptions.RayTaskError) or getattr(error, "actor_init_failed", False):
                raise RunStopped(
                    f"A Ray node can't play ({str(error).strip().splitlines()[-1]}). "
                    "Install the same TALES packages, and those that the agent imports, on every node."
                ) from error
            self._forget(worker)
            raise WorkerLost("Its Ray worker was lost.") from error
        finally:
            with self._lock:
                worker.episodes -= 1
        if request.stopped:
            raise request.stopped

    def close(self) -> None:
        import ray

        with self._connection:
            for worker in list(self._workers.values()):
                with suppress(ray.exceptions.RayError):
                    ray.get(worker.actor.close.remote(), timeout=10)
                self._forget(worker)

    def _least_busy(self) -> _Worker:
        import ray

        with self._lock:
            nodes = [node["NodeID"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
            if not nodes:
                raise RunStopped("The Ray cluster has no node with a CPU. Add one.")
            node = min(nodes, key=lambda node: self._workers[node].episodes if node in self._workers else 0)
            if node not in self._workers:
                self._workers[node] = self._start(node)
            self._workers[node].episodes += 1
            return self._workers[node]

    def _start(self, node_id: str) -> _Worker:
        import ray
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        # Episodes mostly wait, so the actor reserves no CPU, and a busy cluster can't keep it waiting.
        actor: Any = (
            ray.remote(Node)
            .options(
                num_cpus=0,
                max_concurrency=self._concurrency + 1,
                scheduling_strategy=NodeAffinitySchedulingStrategy(node_id, soft=False),
            )
            .remote()
        )
        return _Worker(node_id, actor, actor.set_up.remote(self._agent, self._environment))

    def _send_data(self, worker: _Worker, task: Task) -> None:
        """One piece at a time, and only until the game can be played: training data is large."""
        import ray

        paths = list(cached_paths(task.past.header.game))
        with worker.sending_data:
            while paths := paths and ray.get(worker.actor.missing_data.remote(task, paths)):
                path = paths.pop(0)
                ray.get(worker.actor.receive_data.remote(path, pack_data(path)))

    def _forget(self, worker: _Worker) -> None:
        import ray

        with self._lock:
            if self._workers.get(worker.node_id) is worker:
                del self._workers[worker.node_id]
                ray.kill(worker.actor)


def _serve(request: tuple[Any, ...], sink: Sink) -> RunStopped | None:
    try:
        if request:
            sink.append(*request)
        else:
            sink.check()
    except RunStopped as refusal:
        return refusal
    return None
