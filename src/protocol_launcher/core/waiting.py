"""Waiting for a condition, always with a deadline."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TypeVar

T = TypeVar("T")


async def attempts(seconds: float) -> AsyncIterator[float]:
    """Yield the time spent: at once, then at growing intervals, and last at the deadline."""
    started = time.monotonic()
    while True:
        yield time.monotonic() - started
        spent = time.monotonic() - started
        if spent >= seconds:
            return
        await asyncio.sleep(min(max(spent / 8, 0.002), 0.05, seconds - spent))


async def until(check: Callable[[], Awaitable[T]], seconds: float) -> T | None:
    """The first true value that `check` gives, or None at the deadline."""
    async for _ in attempts(seconds):
        if found := await check():
            return found
    return None
