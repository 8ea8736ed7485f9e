"""One tool and one command."""

from typing import Annotated

from pi_sdk import Extension, notify

pi = Extension("my-extension")


@pi.tool
def greet(name: Annotated[str, "Who to greet."]) -> str:
    """Greet someone by name."""
    return f"Hello, {name}!"


@pi.command
def hello(name: str) -> None:
    """Say hello"""
    notify(greet(name or "world"))
