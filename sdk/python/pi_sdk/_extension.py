"""What an extension offers."""

import inspect
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial
from typing import Any, ClassVar, Literal, TypeAlias, TypeVar, overload

from wit_world.imports import environment, manifest, registry

from ._host import host_errors
from ._schema import parameters_of
from ._values import (
    Block,
    Completion,
    Output,
    Payload,
    Rewrite,
    ToolCall,
    decode_optional,
    encode,
    encode_optional,
)

HookName = Literal[
    "user_bash",
    "input",
    "before_agent_start",
    "context",
    "context_with_system",
    "message_end",
    "turn_end",
    "agent_before_settle",
    "before_provider_request",
    "before_provider_headers",
    "route",
    "cache_warming_decision",
    "prepare_loadout",
    "direct_call_error",
    "bash_operations",
    "project_trust",
    "resources_discover",
    "session_before_switch",
    "session_before_fork",
    "session_before_compact",
    "session_before_tree",
    "markdown",
    "autocomplete",
    "terminal_input",
]
RowKind = Literal["tool_call", "tool_result", "message", "entry"]

T = TypeVar("T")
Now: TypeAlias = Awaitable[T] | T
"""What a plain or an `async` function returns."""

Handler = TypeVar("Handler", bound=Callable[..., object])
Action = TypeVar("Action", bound=Callable[[], Now[None]])
Command = TypeVar("Command", bound=Callable[[str], Now[None]])
Listener = TypeVar("Listener", bound=Callable[[Any], Now[None]])
Guard = TypeVar("Guard", bound=Callable[[ToolCall], Now[Block | Rewrite | None]])
Reviewer = TypeVar("Reviewer", bound=Callable[[ToolCall, Output], Now[Output | None]])
Hook = TypeVar("Hook", bound=Callable[[Payload], Now[Payload | None]])
Renderer = TypeVar("Renderer", bound=Callable[[Payload, int], Now[str | Sequence[str] | None]])
Completer = Callable[[str], Now[Iterable[str | Completion]]]


class Extension:
    """The extension. Create one, at the top level of `extension.py`.

    A handler may register more, which adds the offer at once or replaces the one of that name.
    """

    instance: ClassVar["Extension"]

    def __init__(self, name: str, *, eager: bool = False) -> None:
        """With `eager` it starts with pi, and not when one of its offers is first used."""
        self.description = manifest.Description(name, permissions=[], offers=[], eager=eager)
        self.handlers: dict[tuple[str, str], Callable[..., Any]] = {}
        self.starts: list[Callable[[], object]] = []
        self.is_running = False
        Extension.instance = self

    def require(self, permission: str, reason: str) -> None:
        """Ask for a permission without which the extension won't run."""
        self.description.permissions.append(manifest.Permission(permission, reason, required=True))

    def optional(self, permission: str, reason: str) -> None:
        """Name a permission that is asked for at first use."""
        self.description.permissions.append(manifest.Permission(permission, reason, required=False))

    def on_start(self, function: Action) -> Action:
        """Run once in each instance, before any other handler."""
        self.starts.append(function)
        return function

    @overload
    def tool(self, function: Handler, /) -> Handler: ...
    @overload
    def tool(
        self,
        /,
        *,
        label: str | None = None,
        options: Payload | None = None,
        prepare: Callable[[Any], Now[Payload]] | None = None,
    ) -> Callable[[Handler], Handler]: ...
    def tool(
        self,
        function: Callable[..., object] | None = None,
        /,
        *,
        label: str | None = None,
        options: Payload | None = None,
        prepare: Callable[[Any], Now[Payload]] | None = None,
    ) -> Callable[..., object]:
        """Offer a function to the model, under its name, docstring and type hints.

        A string or an `Output` that it returns is the result. Anything else is sent as JSON. `options`
        are those of the contract's `tool`, and `prepare` repairs arguments before they are checked.
        """

        def add(function: Handler) -> Handler:
            name, about = function.__name__, inspect.getdoc(function) or ""
            given = {**(options or {}), "preparesArguments": True} if prepare else options
            tool = manifest.Tool(name, label, about, encode(parameters_of(function)), encode_optional(given))
            if prepare:
                self.handlers["prepare", name] = prepare
            return self._add("tool", name, manifest.Offer_Tool(tool), function)

        return add(function) if function else add

    @overload
    def command(self, function: Command, /) -> Command: ...
    @overload
    def command(self, /, *, complete: Completer) -> Callable[[Command], Command]: ...
    def command(
        self, function: Callable[[str], Now[None]] | None = None, /, *, complete: Completer | None = None
    ) -> Callable[..., object]:
        """Offer `/name`, with dashes for underscores. It and `complete` get the text typed after the name."""

        def add(function: Command) -> Command:
            name = function.__name__.replace("_", "-")
            command = manifest.Command(name, inspect.getdoc(function) or "", completes=bool(complete))
            if complete:
                self.handlers["complete", name] = complete
            return self._add("command", name, manifest.Offer_Command(command), function)

        return add(function) if function else add

    def shortcut(self, key: str) -> Callable[[Action], Action]:
        """Offer a key, such as `ctrl+alt+m`. The docstring describes it."""

        def add(function: Action) -> Action:
            shortcut = manifest.Shortcut(key, inspect.getdoc(function) or "")
            return self._add("shortcut", key, manifest.Offer_Shortcut(shortcut), function)

        return add

    def switch(self, name: str, description: str) -> Callable[[], bool]:
        """Offer `--name`. Returns a function that tells a handler whether it was given."""
        return self._flag(name, description, manifest.FlagKind_Switch(False))

    def flag(self, name: str, description: str, default: str = "") -> Callable[[], str]:
        """Offer `--name VALUE`. Returns a function that gives a handler the value."""
        return self._flag(name, description, manifest.FlagKind_Text(default))

    def setting(self, key: str) -> None:
        """Name a key of `settings.json` that `environment.set_setting` may write."""
        self._offer(manifest.Offer_Setting(key))

    def on(self, event: str) -> Callable[[Listener], Listener]:
        """Listen for an event, such as `turn_end` or `bus:CHANNEL`. The function gets its payload."""
        return partial(self._add, "event", event, manifest.Offer_Event(event))

    def on_tool_call(self, function: Guard) -> Guard:
        """Judge each tool call. Returning `Block`, or raising, stops it. Needs `conversation`."""
        return self._add("hook", "tool_call", manifest.Offer_Hook("tool_call"), function)

    def on_tool_result(self, function: Reviewer) -> Reviewer:
        """See each result before the model. Needs `conversation`, and `steer` to return a replacement."""
        return self._add("hook", "tool_result", manifest.Offer_Hook("tool_result"), function)

    def hook(self, name: HookName) -> Callable[[Hook], Hook]:
        """Answer a hook, or return None. `hooks.wit` has its payload, its answers and its permissions."""
        # pi calls these two because of a virtual model and of an answer to `user_bash`.
        offer = None if name in ("route", "bash_operations") else manifest.Offer_Hook(name)
        return partial(self._add, "hook", name, offer)

    def render(self, kind: RowKind, name: str) -> Callable[[Renderer], Renderer]:
        """Draw the rows of a tool or a `customType`, given the row and the width. None leaves one to pi."""
        renderer = manifest.Renderer(manifest.RowKind[kind.upper()], name)
        return partial(self._add, renderer.kind.name, name, manifest.Offer_Renderer(renderer))

    def provider(
        self,
        name: str,
        config: Payload,
        *,
        generate: Callable[[Payload], Now[None]] | None = None,
        list_models: Callable[[], Now[Sequence[Payload]]] | None = None,
        sign_in: Callable[[], Now[Payload]] | None = None,
        refresh: Callable[[Payload], Now[Payload]] | None = None,
        api_key: Callable[[Payload], Now[str]] = lambda credential: credential["access"],
    ) -> None:
        """Add a source of models. `config` is as in `models.json`, and its `name` is shown in `/login`.

        The functions are those of the contract's `providers`. `generate` and `sign_in` report with `emit`.
        """
        parts: dict[str, Callable[..., object] | None] = dict(
            generate=generate, list_models=list_models, sign_in=sign_in, refresh=refresh, api_key=api_key
        )
        self.handlers |= {(part, name): function for part, function in parts.items() if function}
        login = config.get("name", name) if sign_in else None
        provider = manifest.Provider(name, encode(config), bool(generate), bool(list_models), login)
        self._offer(manifest.Offer_Provider(provider))

    def _flag(self, name: str, description: str, kind: manifest.FlagKind) -> Callable[[], Any]:
        # The bindings also import `enum.Flag`, which mypy takes for this one.
        flag = manifest.Flag(name, description, kind)  # type: ignore[attr-defined, call-arg]
        self._offer(manifest.Offer_Flag(flag))
        return lambda: decode_optional(environment.flag(name))

    def _add(self, kind: str, name: str, offer: manifest.Offer | None, function: Handler) -> Handler:
        if (kind, name) in self.handlers and not self.is_running:
            raise ValueError(f"The {kind} {name} has a handler already.")
        if offer:
            self._offer(offer)
        self.handlers[kind, name] = function
        return function

    def _offer(self, offer: manifest.Offer) -> None:
        if self.is_running:
            with host_errors():
                registry.register(offer)
        else:
            self.description.offers.append(offer)
