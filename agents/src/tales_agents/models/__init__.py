"""One way to call any model that `llm` knows: journalled, retried, counted and priced.

`llm` and the providers' libraries are imported at the first use of a `Model`.
"""

from tales_agents.models.model import Model
from tales_agents.models.retries import ModelFailed
from tales_agents.models.settings import add_model_arguments

__all__ = ["Model", "ModelFailed", "add_model_arguments"]
