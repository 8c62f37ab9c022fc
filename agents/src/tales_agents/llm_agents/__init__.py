"""The LLM agents: `zero-shot`, `few-shot`, `reasoning`, `react`, `reflexion` and `llm-walkthrough`."""

from tales.agent import register
from tales_agents.llm_agents._few_shot import FewShotAgent
from tales_agents.llm_agents._guided import LLMWalkthroughAgent
from tales_agents.llm_agents._reflexion import ReflexionAgent
from tales_agents.llm_agents._thinking import ReactAgent, ReasoningAgent
from tales_agents.llm_agents._zero_shot import ZeroShotAgent

__all__ = [
    "FewShotAgent",
    "LLMWalkthroughAgent",
    "ReactAgent",
    "ReasoningAgent",
    "ReflexionAgent",
    "ZeroShotAgent",
]

for _name, _description, _class in (
    ("zero-shot", "asks a model for each command", ZeroShotAgent),
    ("few-shot", "shows a model worked examples, and lets it spend steps on thoughts", FewShotAgent),
    ("reasoning", "asks a model that thinks before it answers", ReasoningAgent),
    ("react", "asks a model to think, and then for the command", ReactAgent),
    ("reflexion", "asks a model that writes itself advice between --attempts", ReflexionAgent),
    ("llm-walkthrough", "asks a model that has the walkthrough in its prompt", LLMWalkthroughAgent),
):
    register(_name, _description, _class, _class.add_arguments)
