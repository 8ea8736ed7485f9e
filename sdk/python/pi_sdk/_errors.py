"""Exceptions as the contract's errors, and as lines of the log."""

import os
import traceback
from collections.abc import Iterator

from componentize_py_types import Err
from wit_world.imports import environment
from wit_world.imports.types import Error, ErrorKind

from ._host import HostError
from ._values import printable


def failure(error: BaseException) -> Error:
    """What the call fails with. An exception of the author's own is logged too."""
    while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
        error = error.exceptions[0]
    if isinstance(error, HostError):
        return Error(error.kind, printable(str(error)), error.code)
    if isinstance(error, Err) and isinstance(error.value, Error):
        return error.value
    log(error)
    return Error(ErrorKind.FAILED, printable(_summary(error)), None)


def log(error: BaseException) -> None:
    """Log an exception with its frames, and those that led to it."""
    environment.log(environment.Level.ERROR, printable("\n".join(_lines(error, "", set()))))


def _summary(error: BaseException) -> str:
    try:
        return f"{type(error).__name__}: {error}"
    except Exception:  # Its `__str__` is the author's code too.
        return type(error).__name__


def _lines(error: BaseException, lead: str, seen: set[int]) -> Iterator[str]:
    seen.add(id(error))
    yield lead + _summary(error)
    for frame, line in reversed([*traceback.walk_tb(error.__traceback__)]):
        if frame.f_globals.get("__name__") != "pi_sdk._exports":
            yield f"  at {frame.f_code.co_name} ({os.path.basename(frame.f_code.co_filename)}:{line})"
    cause = error.__cause__ if error.__suppress_context__ else error.__context__
    for earlier in (cause, *(error.exceptions if isinstance(error, BaseExceptionGroup) else ())):
        if earlier is not None and id(earlier) not in seen:
            yield from _lines(earlier, "Caused by ", seen)
