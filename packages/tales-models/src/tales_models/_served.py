"""Asks which weights a model's name stands for.

| server | where it says so |
|---|---|
| vLLM | `root` in `/v1/models`; for a LoRA adapter, that of its `parent` too |
| SGLang | `model_path` and `weight_version` in `/model_info`, as its `root` only repeats the name |
| llama.cpp | `model_path` in `/props`, and the sizes under `meta` in `/v1/models` |
| Ollama | `digest` in `/api/tags` |

`created` and the context's length may change at each start, so they are not read.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import httpx2

from tales.text import storable
from tales_hosting.redaction import bare_url, guessed_secrets
from tales_models._lookup import find_model
from tales_models._settings import Settings

_SECONDS = 20
_WEIGHT_FILES = (".safetensors", ".gguf", ".bin", ".pt", ".pth")
_SAMPLES = 128
_ADDRESS_VARIABLES = {"openai": "OPENAI_BASE_URL", "anthropic": "ANTHROPIC_BASE_URL"}

Get = Callable[[str], dict[str, Any]]


class Served(NamedTuple):
    """What a model's name stands for."""

    name: str
    """As the user gave it."""
    resolved: str
    """As it is sent, which differs for an alias."""
    address: str = ""
    """Empty for the provider's own. It must not be stored."""
    doubtful: tuple[tuple[str, str], ...] = ()
    """The options that are hidden as keys, though they may be settings. Nor must these be stored."""
    weights: str | None = None
    """A short name for the weights and a hash, if the server says which they are."""
    down: str = ""
    """`unreachable` or `loading`, if the server could not be asked."""
    software: str = ""
    """What the server calls itself, such as `vllm`."""
    on_disk: str = ""
    """A hash of samples of the weights, if this machine has the path that the server gives."""


class _Down(Exception):
    pass


def ask(settings: Settings) -> Served:
    model = find_model(settings)
    resolved = getattr(model, "model_name", None) or model.model_id
    variable = _ADDRESS_VARIABLES.get(model.needs_key, "")
    address = getattr(model, "api_base", None) or os.getenv(variable)
    doubtful = tuple(
        (name, str(value)) for name, value in guessed_secrets([settings.option, settings.extra_body])
    )
    served = Served(settings.llm, resolved, bare_url(address).rstrip("/") if address else "", doubtful)
    if not address:
        return served
    headers = {"Authorization": f"Bearer {model.key}"} if model.key else {}
    headers |= getattr(model, "headers", None) or {}
    seconds = min(settings.request_timeout or _SECONDS, _SECONDS)
    with httpx2.Client(headers=headers, timeout=seconds) as client:
        try:
            software, facts = _facts(partial(_get, client, address), resolved)
        except _Down as state:
            return served._replace(down=str(state))
    served = served._replace(software=str(software), on_disk=_sample(facts))
    if not facts:
        return served
    short = re.sub(r"[^\w.:-]", "_", storable(re.split(r"[/\\]", str(facts[0]).rstrip("/\\"))[-1]))[:40]
    return served._replace(weights=f"{short}@{hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:12]}")


def _facts(get: Get, name: str) -> tuple[Any, list[Any]]:
    """The server's kind, and what tells these weights from others, beginning with their path or name."""
    if not (cards := _by_name(get("models").get("data"), "id")):
        return "", []
    # llama.cpp and SGLang answer to any name.
    card = cards.get(name) or cards.get(f"{name}:latest") or next(iter(cards.values()))
    owner, listed = card.get("owned_by"), card["id"] in (name, f"{name}:latest")
    if owner == "llamacpp":
        path, meta = get("../props").get("model_path"), card.get("meta")
        sizes = [meta.get("n_params"), meta.get("size")] if isinstance(meta, dict) else []
        return owner, [path, *sizes] if path not in (None, "", "none") else []
    family = [card, cards.get(str(card.get("parent")), {})] if listed else []
    roots = [each["root"] for each in family if each.get("root") not in (None, "", each.get("id"))]
    if owner == "sglang":
        info = get("../model_info") or get("../get_model_info")
        version = info.get("weight_version") or "default"
        return owner, [*roots, info["model_path"], version] if info.get("model_path") else []
    if roots or not listed:
        return owner, roots
    digest = _by_name(get("../api/tags").get("models"), "name").get(card["id"], {}).get("digest")
    return owner, [card["id"], digest] if digest else []


def _sample(facts: list[Any]) -> str:
    """Training changes nearly every byte of a tensor, so there is no need to read many gigabytes."""
    samples = []
    for path in (Path(fact) for fact in facts if isinstance(fact, str)):
        with suppress(OSError, ValueError):
            for file in sorted(path.iterdir()) if path.is_dir() else [path]:
                if file.suffix in _WEIGHT_FILES and file.is_file():
                    with file.open("rb", buffering=0) as weights:
                        size = file.stat().st_size
                        for place in range(0, size, size // _SAMPLES + 1):
                            weights.seek(place)
                            samples.append(weights.read(64))
    return hashlib.sha256(b"".join(samples)).hexdigest() if samples else ""


def _get(client: httpx2.Client, address: str, path: str) -> dict[str, Any]:
    """A JSON object, or an empty one if the server has none there. `../` leaves the address's `/v1`."""
    parts = urlsplit(address)
    base = parts.path.rstrip("/").removesuffix("/v1" if path.startswith("../") else "")
    try:
        response = client.get(parts._replace(path=f"{base}/{path.removeprefix('../')}").geturl())
        if response.status_code in (502, 503) and path == "models":
            raise _Down("loading")
        document = response.json() if response.is_success else {}
    except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
        raise _Down("unreachable") from error
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}


def _by_name(entries: object, key: str) -> dict[str, dict[str, Any]]:
    listed = entries if isinstance(entries, list) else []
    return {each[key]: each for each in listed if isinstance(each, dict) and isinstance(each.get(key), str)}
