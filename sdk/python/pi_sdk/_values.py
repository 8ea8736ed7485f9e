"""What handlers take and return, and the contract's form of each."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from wit_world.exports import guards
from wit_world.imports import types
from wit_world.imports.types import Image as Image

Payload = dict[str, Any]


@dataclass(frozen=True)
class Output:
    """A tool's result in full."""

    text: str
    images: Sequence[Image] = ()
    details: Any = None
    """Kept in the session for renderers and hooks, and never sent to the model."""
    is_error: bool = False
    extra: Payload | None = None
    """Any of `structuredContent`, `usage` and `terminate`."""


@dataclass(frozen=True)
class ToolCall:
    """A tool call or `!` command that is about to run, or has run."""

    id: str
    name: str
    arguments: Payload
    parent_id: str | None
    """The tool call that made this one, if a tool did."""
    shell_text: str | None
    """The argument that a shell will run, if the tool has one."""
    paths: list[str]
    """The paths in its arguments, absolute and with links resolved."""
    from_user: bool


@dataclass(frozen=True)
class Block:
    """A guard's refusal. The model reads the reason."""

    reason: str
    ends_run: bool = False


@dataclass(frozen=True)
class Rewrite:
    """A guard's replacement for the arguments. Needs `steer`."""

    arguments: Payload


@dataclass(frozen=True)
class Completion:
    """A suggestion for a command's arguments."""

    value: str
    label: str | None = None
    description: str | None = None


def printable(text: str) -> str:
    """Replaces lone surrogates and raises for what is no string. Either would trap on its way to pi."""
    if not isinstance(text, str):
        raise TypeError(f"Expected a string, not {text!r}.")
    return text.encode(errors="replace").decode()


def encode(value: object) -> str:
    return printable(json.dumps(value, ensure_ascii=False, allow_nan=False))


def encode_optional(value: object) -> str | None:
    return None if value is None else encode(value)


def decode_optional(text: str | None) -> Any:
    return None if text is None else json.loads(text)


def lower_output(result: object) -> types.ToolOutput:
    if not isinstance(result, Output):
        result = Output(result if isinstance(result, str) else encode(result))
    content: list[types.Content] = [types.Content_Text(printable(result.text))]
    for image in result.images:
        content.append(types.Content_Image(Image(printable(image.data), printable(image.mime_type))))
    details, extra = encode_optional(result.details), encode_optional(result.extra)
    return types.ToolOutput(content, details, bool(result.is_error), extra)


def lift_output(output: types.ToolOutput) -> Output:
    return Output(
        text="\n".join(part.value for part in output.content if isinstance(part, types.Content_Text)),
        images=[part.value for part in output.content if isinstance(part, types.Content_Image)],
        details=decode_optional(output.details),
        is_error=output.is_error,
        extra=decode_optional(output.extra),
    )


def lift_tool_call(invocation: guards.Invocation) -> ToolCall:
    return ToolCall(
        id=invocation.id,
        name=invocation.name,
        arguments=json.loads(invocation.arguments),
        parent_id=invocation.parent_id,
        shell_text=invocation.shell_text,
        paths=invocation.paths,
        from_user=invocation.from_user,
    )


def lower_verdict(result: object) -> guards.Verdict:
    match result:
        case None:
            return guards.Verdict_Allow()
        case Block(reason, ends_run):
            return (guards.Verdict_EndRun if ends_run else guards.Verdict_Block)(printable(reason))
        case Rewrite(arguments):
            return guards.Verdict_Rewrite(encode(arguments))
    raise TypeError(f"A guard returns Block, Rewrite or None, not {result!r}.")


def lower_completion(item: str | Completion) -> types.Completion:
    item = Completion(item) if isinstance(item, str) else item
    description = None if item.description is None else printable(item.description)
    return types.Completion(printable(item.value), printable(item.label or item.value), description)


def lower_lines(lines: str | Sequence[str] | None) -> list[str] | None:
    if lines is None:
        return None
    return [printable(line) for line in (lines.splitlines() if isinstance(lines, str) else lines)]
