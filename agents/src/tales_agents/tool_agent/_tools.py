"""Turns an agent's typed methods into tools, and carries out a model's calls of them."""

import asyncio
import inspect
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, TypeVar, get_type_hints

import docstring_parser
from pydantic import ConfigDict, Field, PydanticUserError, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_json

from tales.errors import UsageError
from tales.journal import ToolCall

Method = TypeVar("Method", bound=Callable[..., Any])


def tool(method: Method) -> Method:
    """Offer a method of a `ToolAgent` to the model.

    Its name, its docstring (with any `Args:`) and its parameters' types describe the tool. The model is shown
    what it returns, as JSON unless that is a string, or the message of a `ValueError` that it raises. A call
    costs no step. It is made again when an episode is resumed, and should then give the same result.

    Args:
        method: The method, which may be `async`.

    Returns:
        The same method.
    """
    vars(method)["is_tool"] = True
    return method


class _Untitled(GenerateJsonSchema):
    """Titles repeat the names, and each request would pay for them."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class Tool:
    def __init__(self, name: str, method: Callable[..., Any]) -> None:
        doc = docstring_parser.parse(inspect.getdoc(method) or "")
        meanings = {parameter.arg_name: Field(description=parameter.description) for parameter in doc.params}
        _, *parameters = inspect.signature(method).parameters.values()
        try:
            types = get_type_hints(method, include_extras=True)
            # By alias, as pydantic keeps names such as `json` and `copy` for itself.
            fields: dict[str, Any] = {
                f"{each.name}_": (
                    Annotated[types[each.name], Field(alias=each.name), meanings.get(each.name)],
                    ... if each.default is each.empty else each.default,
                )
                for each in parameters
            }
            config = ConfigDict(coerce_numbers_to_str=True, protected_namespaces=())
            self._arguments = create_model(name, __config__=config, **fields)
            schema = self._arguments.model_json_schema(schema_generator=_Untitled)
        except (KeyError, NameError, PydanticUserError):
            raise UsageError(f"Give each parameter of the tool {name} a type that JSON can hold.") from None
        if not doc.description:
            raise UsageError(f"Give the tool {name} a docstring, which tells the model what it is for.")
        del schema["title"]
        function = {"name": name, "description": doc.description.strip(), "parameters": schema}
        self.schema: dict[str, Any] = {"type": "function", "function": function}

    def arguments(self, text: str) -> dict[str, Any]:
        try:
            given = self._arguments.model_validate_json(text.strip() or "{}")
        except ValidationError as error:
            faults = "; ".join(": ".join([*map(str, each["loc"]), each["msg"]]) for each in error.errors())
            parameters = to_json(self.schema["function"]["parameters"]).decode()
            raise ValueError(
                f"{faults}. The arguments must be a JSON object of this schema: {parameters}"
            ) from None
        return {name.removesuffix("_"): value for name, value in given}


_tool = cache(Tool)


def tools_of(klass: type) -> dict[str, Tool]:
    """A class's tools, in the order of their definition. A method that overrides a tool is one too."""
    members = (member for owner in reversed(klass.__mro__) for member in vars(owner).items())
    names = [name for name, value in members if getattr(value, "is_tool", None) is True]
    return {name: _tool(name, method) for name in names if (method := getattr(klass, name))}


def carry_out(agent: object, tools: dict[str, Tool], call: ToolCall) -> str:
    """The result of a call. A `ValueError` says what the model did wrong."""
    if call.name not in tools:
        raise ValueError(f"There is no tool {call.name!r}. The tools are: {', '.join(tools)}.")
    result = getattr(agent, call.name)(**tools[call.name].arguments(call.arguments))
    if inspect.iscoroutine(result):
        result = asyncio.run(result)
    return result if isinstance(result, str) else to_json(result, serialize_unknown=True).decode()
