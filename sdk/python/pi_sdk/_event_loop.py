"""Completes componentize-py's event loop, which has no timers and traps when a wait for pi is given up."""

import asyncio
import contextvars
import math
import time
from collections.abc import Callable
from typing import Any

import componentize_py_async_support as support
from componentize_py_types import Ok
from wit_world.imports import clock

from ._errors import log
from ._host import SLEEP_SLICE_MS, sleep

_loop = asyncio.get_event_loop()
_await_result = support.await_result
_yield_to_others = asyncio.sleep


async def _await_import(started: Any) -> Any:
    """Waits in a task that nothing cancels and that may outlast the call: an answer has to be taken."""
    if isinstance(started, Ok):
        return started.value
    answer = _loop.create_future()

    async def take() -> None:
        try:
            value = await _await_result(started)
        except Exception as error:
            if not answer.cancelled():
                answer.set_exception(error)
        else:
            if not answer.cancelled():
                answer.set_result(value)

    support.spawn(take())
    return await answer


async def _sleep(delay: float, result: Any = None) -> Any:
    await (sleep(delay) if delay > 0 else _yield_to_others(0))
    return result


def _call_at(
    when: float, callback: Callable[..., object], *arguments: Any, context: contextvars.Context | None = None
) -> asyncio.TimerHandle:
    timer = asyncio.TimerHandle(when, callback, arguments, _loop, context)

    async def wait() -> None:
        while not timer.cancelled() and (left := when - time.monotonic()) > 0:
            await clock.sleep(min(math.ceil(left * 1000), SLEEP_SLICE_MS))
        if not timer.cancelled():
            _loop.call_soon(callback, *arguments, context=context or contextvars.copy_context())

    support.spawn(wait())
    return timer


def _call_later(delay: float, *arguments: Any, **options: Any) -> asyncio.TimerHandle:
    return _call_at(time.monotonic() + delay, *arguments, **options)


def _log_unawaited(problem: dict[str, Any]) -> None:
    log(problem.get("exception") or RuntimeError(problem["message"]))


def install() -> None:
    """Runs before the author's code can import any of these names."""
    vars(support).update(await_result=_await_import)
    vars(asyncio).update(sleep=_sleep)
    vars(_loop).update(
        time=time.monotonic,
        call_at=_call_at,
        call_later=_call_later,
        call_exception_handler=_log_unawaited,
        _timer_handle_cancelled=lambda _timer: None,
    )
