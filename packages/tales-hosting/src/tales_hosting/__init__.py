"""For programs that put games and agents together, as `tales run`, `tales mcp` and `tales web` do.

agent = AgentSpec.of("random", {})
_, settings = agent.prepare(nb_steps=20)
with EnginePool() as engines, open_episode("zork1", settings, engines) as episode:
    file = Recorder(Path("logs")).begin(settings, episode)
    play(lambda: agent.build(settings), episode, file.past, file)
"""

from tales._game.hosts import EnginePool
from tales._run.migrations import infer_planned
from tales_hosting._agent.attempts import play_attempts
from tales_hosting._agent.calling import MemoryLost, can_resume
from tales_hosting._agent.finding import agent_names, find_agent
from tales_hosting._agent.identity import Source, agent_build
from tales_hosting._agent.journal import CallEncoder, outside_episodes
from tales_hosting._agent.matching import RunMatcher
from tales_hosting._agent.play import failure, play, play_step
from tales_hosting._agent.rerun import Rerun
from tales_hosting._agent.spec import AgentSpec
from tales_hosting._choosing import games_in, instances_of
from tales_hosting._recorder import Recorder
from tales_hosting._replay import Difference, open_episode, other_setup, replay

__all__ = [
    "AgentSpec",
    "CallEncoder",
    "Difference",
    "EnginePool",
    "MemoryLost",
    "Recorder",
    "Rerun",
    "RunMatcher",
    "Source",
    "agent_build",
    "agent_names",
    "can_resume",
    "failure",
    "find_agent",
    "games_in",
    "infer_planned",
    "instances_of",
    "open_episode",
    "other_setup",
    "outside_episodes",
    "play",
    "play_attempts",
    "play_step",
    "replay",
]
