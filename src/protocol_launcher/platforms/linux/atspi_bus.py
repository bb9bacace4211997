"""The connection to the accessibility bus."""

import asyncio
import os
from typing import Any

from dbus_fast import DBusFastError, Message, MessageType
from dbus_fast.aio import MessageBus

from protocol_launcher.core.errors import Unavailable
from protocol_launcher.core.logs import traced
from protocol_launcher.platforms.linux.x11 import XConnection

# An object on the bus: its app's connection name and its path.
Ref = tuple[str, str]
_DAEMON = ("org.freedesktop.DBus", "/org/freedesktop/DBus")
_LOST = (OSError, EOFError, DBusFastError)


async def _call(bus: MessageBus, ref: Ref, interface: str, member: str, signature: str, body: list[Any]) -> Any:
    reply = await bus.call(Message(ref[0], ref[1], interface, member, signature=signature, body=body, validate=False))
    if reply.message_type is MessageType.ERROR or not reply.body:
        return None
    return reply.body[0] if len(reply.body) == 1 else reply.body


class Bus:
    """Calls give None when the object is gone or lacks the method. The caller sets the deadline."""

    def __init__(self, bus: MessageBus) -> None:
        self._bus = bus

    @property
    def connected(self) -> bool:
        return bool(self._bus.connected)

    async def _ask(self, ref: Ref, interface: str, member: str, signature: str, body: list[Any]) -> Any:
        try:
            return await _call(self._bus, ref, interface, member, signature, body)
        except _LOST as error:
            raise Unavailable(f"the accessibility bus went away ({error!r}); try again") from None

    async def call(self, ref: Ref, method: str, signature: str = "", *body: Any) -> Any:
        interface, _, member = method.partition(".")
        return await self._ask(ref, f"org.a11y.atspi.{interface}", member, signature, list(body))

    async def get(self, ref: Ref, name: str) -> Any:
        interface, _, member = name.partition(".")
        found = await self._ask(
            ref, "org.freedesktop.DBus.Properties", "Get", "ss", [f"org.a11y.atspi.{interface}", member]
        )
        return found and found.value

    async def pid(self, name: str) -> int | None:
        """The bus itself answers this, so a hung app does not hold it up."""
        pid: int | None = await self._ask(_DAEMON, _DAEMON[0], "GetConnectionUnixProcessID", "s", [name])
        return pid


async def _address_from_session() -> str | None:
    # Without an address the library would look for some bus of its own choice, perhaps another desktop's.
    fallback = os.environ.get("XDG_RUNTIME_DIR") and f"unix:path={os.environ['XDG_RUNTIME_DIR']}/bus"
    if not (address := os.environ.get("DBUS_SESSION_BUS_ADDRESS") or fallback):
        return None
    session = await MessageBus(bus_address=address).connect()
    try:
        found: str | None = await _call(
            session, ("org.a11y.Bus", "/org/a11y/bus"), "org.a11y.Bus", "GetAddress", "", []
        )
        return found
    finally:
        session.disconnect()


@traced
async def connect(x: XConnection) -> Bus:
    """Look where apps look, in their order: the environment, the display, the session bus."""
    address = os.environ.get("AT_SPI_BUS_ADDRESS") or await x.run(
        lambda display: display.text(display.request(display.root, "AT_SPI_BUS"))
    )
    problem = "none is announced"
    try:
        async with asyncio.timeout(10):
            if found := address or await _address_from_session():
                return Bus(await MessageBus(bus_address=found).connect())
    except _LOST as error:
        problem = repr(error)
    raise Unavailable(
        f"the accessibility bus cannot be reached ({problem}). "
        "It needs the package at-spi2-core, and DBUS_SESSION_BUS_ADDRESS in pl's environment."
    )
