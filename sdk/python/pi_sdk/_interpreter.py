"""Fits the interpreter to the sandbox."""

import io
import linecache
import os
import sys
from contextlib import suppress
from importlib.machinery import PathFinder
from typing import NoReturn

from wit_world.imports import environment


class _TooLate:
    """Stands in for the search of `sys.path`, whose folders were there only during the build."""

    def find_spec(self, name: str, path: object, target: object = None) -> NoReturn:
        advice = "Import it at the top level, so that the build takes it in."
        raise ModuleNotFoundError(f"No module named {name!r}. {advice}", name=name)


def settle_in() -> None:
    """Runs at the start of each instance."""
    sys.meta_path[:] = [_TooLate() if finder is PathFinder else finder for finder in sys.meta_path]
    # Tracebacks and warnings would look for the sources, and each refusal would be shown to the user.
    linecache.clearcache()
    vars(linecache).update(updatecache=lambda *_: [])
    # An instance never exits, so nothing else would flush what `print` wrote.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    # Lets `open` take relative paths. If the folder is gone, they fail when they are used.
    with suppress(OSError):
        os.chdir(environment.info().cwd)
