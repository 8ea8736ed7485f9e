"""A tool with every kind of parameter, which writes and asks."""

import asyncio
import importlib
import os
from typing import Annotated, Literal, NotRequired, TypedDict

from pi_sdk import Extension, confirm, write_text


class Point(TypedDict):
    x: float
    label: NotRequired[str]


Extension.instance.optional("write:./open", "To save")


@Extension.instance.tool
async def shapes(
    points: Annotated[list[Point], "The corners."],
    sizes: dict[str, int],
    style: Literal["solid", "dashed"] = "solid",
    closed: bool | None = None,
) -> dict[str, bool]:
    await asyncio.sleep(0.001)
    os.stat("open")
    write_text("open/saved.txt", str(points[0]["x"]))
    return {"confirmed": await confirm("Sure?", "")}


@Extension.instance.tool
def late() -> None:
    importlib.import_module("csv")
