"""The module that componentize-py wraps: the author's `extension.py`, and the contract's exports."""

import importlib

from pi_sdk._exports import (
    Commands,
    Events,
    Guards,
    Lifecycle,
    ModelHooks,
    Providers,
    RequestHooks,
    RunHooks,
    SessionHooks,
    ToolHooks,
    Tools,
    UiHooks,
)

__all__ = [
    "Commands",
    "Events",
    "Guards",
    "Lifecycle",
    "ModelHooks",
    "Providers",
    "RequestHooks",
    "RunHooks",
    "SessionHooks",
    "ToolHooks",
    "Tools",
    "UiHooks",
]

importlib.import_module("extension")
