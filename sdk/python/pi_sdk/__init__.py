"""Write pi extensions in Python.

Register handlers with the decorators of one `Extension`, at the top level of `extension.py`. A handler
is a plain or an `async` function, and an exception in it fails only that call. Whatever this package
doesn't wrap is in the generated bindings, `wit_world.imports`.
"""

from ._extension import Extension
from ._host import (
    ErrorKind,
    HostError,
    confirm,
    current_call,
    emit,
    is_cancelled,
    notify,
    read_text,
    select,
    set_status,
    sleep,
    update,
    write_text,
)
from ._values import Block, Completion, Image, Output, Payload, Rewrite, ToolCall

__all__ = [
    "Block",
    "Completion",
    "ErrorKind",
    "Extension",
    "HostError",
    "Image",
    "Output",
    "Payload",
    "Rewrite",
    "ToolCall",
    "confirm",
    "current_call",
    "emit",
    "is_cancelled",
    "notify",
    "read_text",
    "select",
    "set_status",
    "sleep",
    "update",
    "write_text",
]
