"""What an extension offers."""

import inspect
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeVar

from wit_world.imports import manifest

from ._schema import parameters_of

Payload = dict[str, Any]
RunHook = Literal[
    "input",
    "before_agent_start",
    "context",
    "context_with_system",
    "message_end",
    "turn_end",
    "agent_before_settle",
]


@dataclass(frozen=True)
class ToolCall:
    """A tool call or `!` command that is about to run."""

    name: str
    arguments: Payload
    shell_text: str | None
    """The argument that a shell will run, if the tool has one."""
    paths: list[str]
    """The paths in its arguments, absolute and with links resolved."""
    from_user: bool


@dataclass(frozen=True)
class Block:
    """A guard's refusal. The model reads the reason."""

    reason: str


Tool = TypeVar("Tool", bound=Callable[..., object])
Command = TypeVar("Command", bound=Callable[[str], Awaitable[None] | None])
Listener = TypeVar("Listener", bound=Callable[[Any], Awaitable[None] | None])
Guard = TypeVar("Guard", bound=Callable[[ToolCall], Awaitable[Block | None] | Block | None])
Hook = TypeVar("Hook", bound=Callable[[Payload], Awaitable[Payload | None] | Payload | None])


class Extension:
    """The extension. Create one, at the top level of `extension.py`."""

    instance: ClassVar["Extension"]

    def __init__(self, name: str) -> None:
        self.description = manifest.Description(name, permissions=[], offers=[], eager=False)
        self.handlers: dict[tuple[str, str], Callable[..., Any]] = {}
        Extension.instance = self

    def require(self, permission: str, reason: str) -> None:
        """Ask for a permission without which the extension won't run."""
        self.description.permissions.append(manifest.Permission(permission, reason, required=True))

    def optional(self, permission: str, reason: str) -> None:
        """Name a permission that is asked for at first use."""
        self.description.permissions.append(manifest.Permission(permission, reason, required=False))

    def tool(self, function: Tool) -> Tool:
        """Offer a function to the model, under its name, docstring and type hints.

        A string that it returns is the result. Anything else is sent as JSON.
        """
        name, schema = function.__name__, json.dumps(parameters_of(function))
        tool = manifest.Tool(name, None, inspect.getdoc(function) or "", schema, None)
        return self._add("tool", name, manifest.Offer_Tool(tool), function)

    def command(self, function: Command) -> Command:
        """Offer `/name`, with dashes for underscores. It gets the text typed after the name."""
        name = function.__name__.replace("_", "-")
        command = manifest.Command(name, inspect.getdoc(function) or "", completes=False)
        return self._add("command", name, manifest.Offer_Command(command), function)

    def on(self, event: str) -> Callable[[Listener], Listener]:
        """Listen for an event, such as `turn_end`. The function gets its payload."""
        return lambda function: self._add("event", event, manifest.Offer_Event(event), function)

    def on_tool_call(self, function: Guard) -> Guard:
        """Judge each tool call. Returning `Block`, or raising, stops it. Needs `conversation`."""
        return self._add("hook", "tool_call", manifest.Offer_Hook("tool_call"), function)

    def hook(self, name: RunHook) -> Callable[[Hook], Hook]:
        """Answer a hook on the course of a run, or return None. Needs `conversation` and `steer`."""
        return lambda function: self._add("hook", name, manifest.Offer_Hook(name), function)

    def _add(self, kind: str, name: str, offer: manifest.Offer, function: Tool) -> Tool:
        if (kind, name) in self.handlers:
            raise ValueError(f"The {kind} {name} has a handler already.")
        self.handlers[kind, name] = function
        self.description.offers.append(offer)
        return function
