"""One way to call any model that `llm` knows: stored, retried, counted and priced.

`llm` and the providers' libraries are imported at the first use of a `Model`.
"""

from tales_models._completion import estimate_tokens
from tales_models._model import Model
from tales_models._request import message_text
from tales_models._retries import ModelFailed, RequestRejected
from tales_models._settings import DEFAULT_SEED, Flags, Temperature, add_model_arguments

__all__ = [
    "DEFAULT_SEED",
    "Flags",
    "Model",
    "ModelFailed",
    "RequestRejected",
    "Temperature",
    "add_model_arguments",
    "estimate_tokens",
    "message_text",
]
