"""Waiting for a condition, always with a deadline."""

import asyncio
import time
from collections.abc import AsyncIterator


async def attempts(seconds: float) -> AsyncIterator[float]:
    """Yield the time spent: at once, then at growing intervals, and last at the deadline."""
    started = time.monotonic()
    while True:
        yield time.monotonic() - started
        spent = time.monotonic() - started
        if spent >= seconds:
            return
        await asyncio.sleep(min(max(spent / 8, 0.002), 0.05, seconds - spent))
