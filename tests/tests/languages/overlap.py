"""Ordinary asyncio and logging, in one tool."""

import asyncio
import logging
import warnings
from typing import Literal

from pi_sdk import Extension


async def fall() -> None:
    await asyncio.sleep(0.01)
    try:
        int("no number")
    except ValueError as error:
        raise RuntimeError("boom") from error


@Extension.instance.tool
async def overlap(how: Literal["gather", "group", "give up", 1, None]) -> str:
    if how == "gather":
        await asyncio.gather(asyncio.sleep(600), fall())
    if how == "group":
        async with asyncio.TaskGroup() as group:
            group.create_task(asyncio.sleep(600))
            group.create_task(fall())
    if how == "give up":
        try:
            await asyncio.wait_for(asyncio.sleep(600), 0.01)
        except TimeoutError:
            logging.exception("It took too long")
            warnings.warn("Wait less", stacklevel=1)
            return await asyncio.wait_for(asyncio.sleep(0.01, "gave up"), 600)
    return str(how)
