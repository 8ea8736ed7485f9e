"""The contract's exports, which forward to the handlers and turn exceptions into errors."""

import inspect
import json
import os
import traceback
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports import guards
from wit_world.imports import environment, manifest
from wit_world.imports.types import Call, Completion, Error, ErrorKind, ToolOutput

from ._extension import Block, Extension, ToolCall
from ._host import HostError, running_call, text_output

T = TypeVar("T")


def _printable(text: str) -> str:
    """Replaces lone surrogates, which trap on their way to pi."""
    return text.encode(errors="replace").decode()


def _failure(error: BaseException) -> Error:
    if isinstance(error, HostError):
        return Error(error.kind, str(error), error.code)
    if isinstance(error, Err) and isinstance(error.value, Error):
        return error.value
    frames = [
        f"  at {frame.f_code.co_name} ({os.path.basename(frame.f_code.co_filename)}:{line})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals["__name__"] != __name__
    ]
    lines = [f"{type(error).__name__}: {error}", *reversed(frames)]
    environment.log(environment.Level.ERROR, _printable("\n".join(lines)))
    return Error(ErrorKind.FAILED, _printable(lines[0]), None)


async def _answer(call: Call, invoke: Callable[[], Any], convert: Callable[[Any], T]) -> T:
    running_call.set(call)
    try:
        result = invoke()
        return convert(await result if inspect.isawaitable(result) else result)
    except BaseException as error:  # Even `sys.exit` fails only this call.
        raise Err(_failure(error)) from None


def _handler(kind: str, name: str) -> Callable[..., Any]:
    return Extension.instance.handlers[kind, name]


def _output(result: object) -> ToolOutput:
    text = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
    return text_output(_printable(text))


def _verdict(result: object) -> guards.Verdict:
    if isinstance(result, Block):
        return guards.Verdict_Block(_printable(result.reason))
    if result is not None:
        raise TypeError(f"A guard returns Block or None, not {result!r}.")
    return guards.Verdict_Allow()


def _hook(name: str, call: Call, event: str) -> Awaitable[str | None]:
    return _answer(
        call,
        lambda: _handler("hook", name)(json.loads(event)),
        lambda answer: None if answer is None else json.dumps(answer),
    )


class Lifecycle(exports.Lifecycle):
    def describe(self) -> manifest.Description:
        return Extension.instance.description

    async def start(self, data: str | None) -> None:
        # Lets `open` take relative paths. If the folder is gone, they fail when they are used.
        with suppress(OSError):
            os.chdir(environment.info().cwd)


class Tools(exports.Tools):
    async def execute(self, call: Call, name: str, tool_call_id: str, arguments: str) -> ToolOutput:
        return await _answer(call, lambda: _handler("tool", name)(**json.loads(arguments)), _output)

    async def prepare_arguments(self, call: Call, name: str, arguments: str) -> str:
        return arguments


class Commands(exports.Commands):
    async def run(self, call: Call, name: str, arguments: str) -> None:
        await _answer(call, lambda: _handler("command", name)(arguments), lambda _: None)

    async def complete(self, call: Call, name: str, prefix: str) -> list[Completion]:
        return []

    async def shortcut(self, call: Call, key: str) -> None:
        pass


class Events(exports.Events):
    async def on_event(self, call: Call, name: str, payload: str) -> None:
        await _answer(call, lambda: _handler("event", name)(json.loads(payload)), lambda _: None)


class Guards(exports.Guards):
    async def tool_call(self, call: Call, invocation: guards.Invocation) -> guards.Verdict:
        def judge() -> object:
            seen = ToolCall(
                name=invocation.name,
                arguments=json.loads(invocation.arguments),
                shell_text=invocation.shell_text,
                paths=invocation.paths,
                from_user=invocation.from_user,
            )
            return _handler("hook", "tool_call")(seen)

        return await _answer(call, judge, _verdict)

    async def tool_result(self, call: Call, invocation: guards.Invocation, output: ToolOutput) -> None:
        return None

    async def user_bash(self, call: Call, event: str) -> None:
        return None


class RunHooks(exports.RunHooks):
    async def input(self, call: Call, event: str) -> str | None:
        return await _hook("input", call, event)

    async def before_agent_start(self, call: Call, event: str) -> str | None:
        return await _hook("before_agent_start", call, event)

    async def context(self, call: Call, event: str) -> str | None:
        return await _hook("context", call, event)

    async def context_with_system(self, call: Call, event: str) -> str | None:
        return await _hook("context_with_system", call, event)

    async def message_end(self, call: Call, event: str) -> str | None:
        return await _hook("message_end", call, event)

    async def turn_end(self, call: Call, event: str) -> str | None:
        return await _hook("turn_end", call, event)

    async def agent_before_settle(self, call: Call, event: str) -> str | None:
        return await _hook("agent_before_settle", call, event)
