"""What a handler can ask of pi."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from componentize_py_types import Err
from wit_world.imports import calls, clock, files, types, ui
from wit_world.imports.types import ErrorKind as ErrorKind

from ._values import Output, Payload, encode, lower_output, printable

# componentize-py can't abandon a wait, so a sleep looks for cancellation this often.
SLEEP_SLICE_MS = 100

running_call: ContextVar[types.Call] = ContextVar("running_call")


class HostError(Exception):
    """A failure with one of the contract's kinds, such as a refused permission."""

    def __init__(self, kind: ErrorKind, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.code = code


@contextmanager
def host_errors() -> Iterator[None]:
    try:
        yield
    except Err as failure:
        raise HostError(failure.value.kind, failure.value.message, failure.value.code) from None


def current_call() -> types.Call:
    """The call that this handler is answering: its id, folder and calling agent. `on_start` has none."""
    return running_call.get()


def update(output: str | Output) -> None:
    """Show a tool's output so far, in place of the last update."""
    calls.update(current_call().id, lower_output(output))


def emit(event: Payload | str) -> None:
    """Send one event from a provider's `generate` or `sign_in`, or output from `bash_operations`."""
    calls.emit(current_call().id, encode(event))


def is_cancelled() -> bool:
    """Whether the call has been cancelled. If so, return within two seconds."""
    call = running_call.get(None)
    return call is not None and calls.is_cancelled(call.id)


async def sleep(seconds: float) -> None:
    """Wait while other handlers run. Raises `HostError` if the call is cancelled."""
    for left in range(math.ceil(seconds * 1000), 0, -SLEEP_SLICE_MS):
        await clock.sleep(min(left, SLEEP_SLICE_MS))
        if is_cancelled():
            raise HostError(ErrorKind.CANCELLED, "Cancelled.")


def notify(message: str) -> None:
    """Show a notice."""
    ui.notify(printable(message), ui.Severity.INFO)


def set_status(key: str, text: str | None) -> None:
    """Set a short text in the footer, or clear it."""
    ui.set_status(printable(key), None if text is None else printable(text))


def _dialog(title: str) -> ui.Dialog:
    call = running_call.get(None)
    return ui.Dialog(printable(title), call.id if call else None, None)


async def confirm(title: str, message: str) -> bool:
    """Ask a question. With no UI, the answer is no."""
    return await ui.confirm(_dialog(title), printable(message))


async def select(title: str, options: Sequence[str]) -> str | None:
    """Ask the user to choose an option."""
    return await ui.select(_dialog(title), [*map(printable, options)])


def read_text(path: str) -> str:
    """Read a UTF-8 file. Needs `read:`."""
    with host_errors():
        return files.read(printable(path), 0, None).decode().removeprefix("\ufeff")


def write_text(path: str, text: str) -> None:
    """Replace a file in one step. Needs `write:`."""
    with host_errors():
        files.write(printable(path), text.encode(), files.WriteMode_Replace())
