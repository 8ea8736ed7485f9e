"""JSON Schemas from type hints."""

import inspect
from collections.abc import Callable, Collection, Mapping
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    NotRequired,
    Required,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)

Schema = dict[str, Any]

_PLAIN: dict[object, str] = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
    NoneType: "null",
}


def parameters_of(function: Callable[..., object]) -> Schema:
    """An object with a property for each parameter. Those without a default are required."""
    hints = get_type_hints(function, include_extras=True)
    parameters = inspect.signature(function).parameters
    for name in parameters.keys() - hints.keys():
        raise TypeError(f"The parameter {name} of {function.__name__} needs a type hint.")
    required = [name for name, parameter in parameters.items() if parameter.default is parameter.empty]
    return _object({name: hints[name] for name in parameters}, required)


def _object(hints: Mapping[str, object], required: Collection[str]) -> Schema:
    return {
        "type": "object",
        "properties": {name: _schema(hint) for name, hint in hints.items()},
        "required": [name for name in hints if name in required],
        "additionalProperties": False,
    }


def _schema(hint: Any) -> Schema:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        notes = [note for note in arguments[1:] if isinstance(note, str)]
        return _schema(arguments[0]) | ({"description": " ".join(notes)} if notes else {})
    if origin in (Required, NotRequired):
        return _schema(arguments[0])
    if origin is Literal:
        kind, *others = {type(value) for value in arguments}
        return ({} if others else _schema(kind)) | {"enum": list(arguments)}
    if origin in (Union, UnionType):
        return {"anyOf": [_schema(choice) for choice in arguments]}
    if origin is list:
        return {"type": "array", "items": _schema(arguments[0])}
    if origin is dict:
        return {"type": "object", "additionalProperties": _schema(arguments[1])}
    if is_typeddict(hint):
        return _object(get_type_hints(hint, include_extras=True), hint.__required_keys__)
    if hint is Any:
        return {}
    if hint in _PLAIN:
        return {"type": _PLAIN[hint]}
    raise TypeError(f"A tool can't take {hint}. Use JSON's types, Literal, a union or a TypedDict.")
