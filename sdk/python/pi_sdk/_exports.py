"""The contract's exports, which forward to the handlers and turn exceptions into errors."""

import inspect
import json
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports import guards
from wit_world.imports import manifest
from wit_world.imports.types import Call, Completion, ToolOutput

from . import _event_loop, _interpreter
from ._errors import failure
from ._extension import Extension, HookName
from ._host import running_call
from ._values import (
    encode,
    encode_optional,
    lift_output,
    lift_tool_call,
    lower_completion,
    lower_lines,
    lower_output,
    lower_verdict,
    printable,
)

T = TypeVar("T")

_event_loop.install()


async def _attempt(invoke: Callable[[], Any], convert: Callable[[Any], T]) -> T:
    try:
        result = invoke()
        return convert(await result if inspect.isawaitable(result) else result)
    except BaseException as error:  # Even `sys.exit` fails only this call.
        raise Err(failure(error)) from None


async def _answer(
    call: Call, key: tuple[str, str], invoke: Callable[[Callable[..., Any]], Any], convert: Callable[[Any], T]
) -> T:
    """Has `invoke` call the handler that was registered under `key`, and converts what that returns."""
    running_call.set(call)
    return await _attempt(lambda: invoke(Extension.instance.handlers[key]), convert)


def _given(text: str) -> Callable[[Callable[..., Any]], Any]:
    return lambda handler: handler(json.loads(text))


def _discard(_: object) -> None:
    return None


def _hook(name: HookName) -> Callable[..., Coroutine[Any, Any, str | None]]:
    async def export(_: object, call: Call, event: str) -> str | None:
        return await _answer(call, ("hook", name), _given(event), encode_optional)

    return export


class Lifecycle(exports.Lifecycle):
    def describe(self) -> manifest.Description:
        return Extension.instance.description

    async def start(self, data: str | None) -> None:
        _interpreter.settle_in()
        Extension.instance.is_running = True
        for start in Extension.instance.starts:
            await _attempt(start, _discard)


class Tools(exports.Tools):
    async def execute(self, call: Call, name: str, tool_call_id: str, arguments: str) -> ToolOutput:
        return await _answer(call, ("tool", name), lambda run: run(**json.loads(arguments)), lower_output)

    async def prepare_arguments(self, call: Call, name: str, arguments: str) -> str:
        return await _answer(call, ("prepare", name), _given(arguments), encode)


class Commands(exports.Commands):
    async def run(self, call: Call, name: str, arguments: str) -> None:
        await _answer(call, ("command", name), lambda run: run(arguments), _discard)

    async def complete(self, call: Call, name: str, prefix: str) -> list[Completion]:
        return await _answer(
            call,
            ("complete", name),
            lambda suggest: suggest(prefix),
            lambda items: [*map(lower_completion, items)],
        )

    async def shortcut(self, call: Call, key: str) -> None:
        await _answer(call, ("shortcut", key), lambda run: run(), _discard)


class Events(exports.Events):
    async def on_event(self, call: Call, name: str, payload: str) -> None:
        await _answer(call, ("event", name), _given(payload), _discard)


class Guards(exports.Guards):
    async def tool_call(self, call: Call, invocation: guards.Invocation) -> guards.Verdict:
        return await _answer(
            call, ("hook", "tool_call"), lambda judge: judge(lift_tool_call(invocation)), lower_verdict
        )

    async def tool_result(
        self, call: Call, invocation: guards.Invocation, output: ToolOutput
    ) -> ToolOutput | None:
        return await _answer(
            call,
            ("hook", "tool_result"),
            lambda review: review(lift_tool_call(invocation), lift_output(output)),
            lambda replacement: None if replacement is None else lower_output(replacement),
        )

    user_bash = _hook("user_bash")


class RunHooks(exports.RunHooks):
    input = _hook("input")
    before_agent_start = _hook("before_agent_start")
    context = _hook("context")
    context_with_system = _hook("context_with_system")
    message_end = _hook("message_end")
    turn_end = _hook("turn_end")
    agent_before_settle = _hook("agent_before_settle")


class RequestHooks(exports.RequestHooks):
    before_provider_request = _hook("before_provider_request")
    before_provider_headers = _hook("before_provider_headers")


class ModelHooks(exports.ModelHooks):
    route = _hook("route")
    cache_warming_decision = _hook("cache_warming_decision")


class ToolHooks(exports.ToolHooks):
    prepare_loadout = _hook("prepare_loadout")
    direct_call_error = _hook("direct_call_error")
    bash_operations = _hook("bash_operations")


class SessionHooks(exports.SessionHooks):
    project_trust = _hook("project_trust")
    resources_discover = _hook("resources_discover")
    session_before_switch = _hook("session_before_switch")
    session_before_fork = _hook("session_before_fork")
    session_before_compact = _hook("session_before_compact")
    session_before_tree = _hook("session_before_tree")


class UiHooks(exports.UiHooks):
    async def render(self, call: Call, renderer: manifest.Renderer, row: str, width: int) -> list[str] | None:
        key = (renderer.kind.name, renderer.name)
        return await _answer(call, key, lambda draw: draw(json.loads(row), width), lower_lines)

    markdown = _hook("markdown")
    autocomplete = _hook("autocomplete")
    terminal_input = _hook("terminal_input")


class Providers(exports.Providers):
    async def generate(self, call: Call, provider: str, request: str) -> None:
        await _answer(call, ("generate", provider), _given(request), _discard)

    async def list_models(self, call: Call, provider: str) -> str:
        return await _answer(call, ("list_models", provider), lambda run: run(), encode)

    async def sign_in(self, call: Call, provider: str) -> str:
        return await _answer(call, ("sign_in", provider), lambda run: run(), encode)

    async def refresh(self, call: Call, provider: str, credential: str) -> str:
        return await _answer(call, ("refresh", provider), _given(credential), encode)

    async def api_key(self, call: Call, provider: str, credential: str) -> str:
        return await _answer(call, ("api_key", provider), _given(credential), printable)
