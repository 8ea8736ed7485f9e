"""The conformance extension."""

from typing import Annotated, Any

from pi_sdk import Block, Extension, ToolCall, notify, read_text, set_status, sleep, update

pi = Extension("conformance")
pi.require("read:./open", "To peek at files")
pi.require("conversation", "To judge commands")
pi.require("steer", "To rewrite a prompt")

counts = 0


@pi.tool
async def count(to: Annotated[int, "Where to stop."]) -> str:
    """Count slowly."""
    global counts
    counts += 1
    for number in range(1, to + 1):
        update(f"Counted {number}")
        await sleep(0.02)
    return f"Counted to {to}"


@pi.tool
def peek(path: str) -> str:
    """Read a file."""
    return read_text(path)


@pi.tool
def fail() -> str:
    """Fail."""
    raise ValueError("failed on purpose")


@pi.command
def status(text: str) -> None:
    """Set the status"""
    set_status("conformance", text)
    notify(f"Counts begun: {counts}")


@pi.on_tool_call
def guard(call: ToolCall) -> Block | None:
    return Block("That word is not allowed.") if "forbidden" in (call.shell_text or "") else None


@pi.on("agent_end")
def rest(_: object) -> None:
    set_status("conformance", "idle")


@pi.hook("input")
def rewrite(prompt: dict[str, Any]) -> dict[str, Any] | None:
    return {"action": "transform", "text": "pong"} if prompt["text"] == "ping" else None
