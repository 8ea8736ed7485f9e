"""Write pi extensions in Python.

Register handlers with the decorators of one `Extension`, at the top level of `extension.py`. A handler
is a plain or an `async` function, and an exception in it fails only that call. Whatever this package
doesn't wrap is in the generated bindings, `wit_world.imports`.
"""

from ._extension import Block, Extension, ToolCall
from ._host import (
    ErrorKind,
    HostError,
    confirm,
    current_call,
    is_cancelled,
    notify,
    read_text,
    select,
    set_status,
    sleep,
    update,
    write_text,
)

__all__ = [
    "Block",
    "ErrorKind",
    "Extension",
    "HostError",
    "ToolCall",
    "confirm",
    "current_call",
    "is_cancelled",
    "notify",
    "read_text",
    "select",
    "set_status",
    "sleep",
    "update",
    "write_text",
]
