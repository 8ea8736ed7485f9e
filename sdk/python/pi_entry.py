"""The module that componentize-py wraps: the author's `extension.py`, and the contract's exports."""

import importlib

from pi_sdk._exports import Commands, Events, Guards, Lifecycle, RunHooks, Tools

__all__ = ["Commands", "Events", "Guards", "Lifecycle", "RunHooks", "Tools"]

importlib.import_module("extension")
