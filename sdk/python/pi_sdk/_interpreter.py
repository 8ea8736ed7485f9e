"""Fits the interpreter to the sandbox."""

import asyncio
import io
import os
import sys
from contextlib import suppress
from importlib.machinery import PathFinder
from typing import Any, NoReturn

from wit_world.imports import environment

from ._host import sleep

_yield_to_others = asyncio.sleep


class _TooLate:
    """Stands in for the search of `sys.path`, whose folders were there only during the build."""

    def find_spec(self, name: str, path: object, target: object = None) -> NoReturn:
        advice = "Import it at the top level, so that the build takes it in."
        raise ModuleNotFoundError(f"No module named {name!r}. {advice}", name=name)


async def _sleep(delay: float, result: Any = None) -> Any:
    await (sleep(delay) if delay > 0 else _yield_to_others(0))
    return result


# componentize-py's event loop has no timers. This runs before the author's code can import the name.
asyncio.sleep = _sleep


def settle_in() -> None:
    """Runs at the start of each instance."""
    sys.meta_path[:] = [_TooLate() if finder is PathFinder else finder for finder in sys.meta_path]
    # An instance never exits, so nothing else would flush what `print` wrote.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    # Lets `open` take relative paths. If the folder is gone, they fail when they are used.
    with suppress(OSError):
        os.chdir(environment.info().cwd)
