"""The X11 clipboard. Its text lives in the process that owns it, so writing starts one that outlives us."""

import asyncio
import struct
import subprocess
import sys

from xcffib.xproto import Atom, PropertyNotifyEvent, SelectionClearEvent, SelectionNotifyEvent, SelectionRequestEvent

from protocol_launcher.core.errors import Failed, Timeout
from protocol_launcher.core.logs import traced_privately
from protocol_launcher.platforms.linux.x11 import Display, XConnection

LARGEST_TEXT = 8_000_000
_SECONDS = 3
_SELECTION_NOTIFY = 31
_NEW_VALUE = 0
_REPLACE, _APPEND = 0, 2
_PIECE = 200_000


def _is_next_piece(event: object, display: Display) -> bool:
    return isinstance(event, PropertyNotifyEvent) and (event.window, event.state) == (display.window, _NEW_VALUE)


def _fetch(display: Display, kind: str) -> bytes | None:
    display.discard_events()
    display.core.ConvertSelection(
        display.window, display.atom("CLIPBOARD"), display.atom(kind), display.atom("PL_PASTE"), 0
    )
    pieces: bytearray | None = None
    for event in display.events(_SECONDS):
        if isinstance(event, SelectionNotifyEvent):
            if not event.property:
                return None
            found, data = display.value(display.request(display.window, "PL_PASTE", delete=True))
            if found != display.atom("INCR"):
                return data
            # A long text comes in pieces: deleting each one asks for the next, and an empty one ends it.
            pieces = bytearray()
        elif pieces is not None and _is_next_piece(event, display):
            data = display.value(display.request(display.window, "PL_PASTE", delete=True))[1]
            if not data:
                return bytes(pieces)
            pieces += data
            if len(pieces) > LARGEST_TEXT:
                raise Failed(f"the clipboard holds more than the limit of {LARGEST_TEXT} bytes")
    raise Timeout(f"the app that owns the clipboard has not handed it over in {_SECONDS} s")


def _read(display: Display) -> str | None:
    offered = _fetch(display, "TARGETS") or b""
    kinds = struct.unpack_from(f"={len(offered) // 4}I", offered)
    for kind, encoding in (("UTF8_STRING", "utf-8"), ("STRING", "latin-1")):
        if display.atom(kind) in kinds and (data := _fetch(display, kind)) is not None:
            return data.decode(encoding, "replace")
    return None


class XClipboard:
    def __init__(self, x: XConnection) -> None:
        self._x = x

    @traced_privately
    async def read(self) -> str | None:
        return await self._x.run(_read)

    @traced_privately
    async def write(self, text: str) -> None:
        data = text.encode(errors="replace")
        if len(data) > LARGEST_TEXT:
            raise Failed(f"the text is larger than the limit of {LARGEST_TEXT} bytes")

        def hand_over() -> bytes:
            # -P: a module in the workspace must not be imported in place of one of ours.
            command = [sys.executable, "-P", "-m", __name__]
            try:
                return subprocess.run(command, input=data, capture_output=True, cwd="/", timeout=20).stderr
            except subprocess.TimeoutExpired:
                raise Timeout("the X display did not let us take the clipboard") from None

        if complaint := await asyncio.to_thread(hand_over):
            raise Failed(f"the clipboard could not be taken: {complaint.decode(errors='replace')[-300:]}")


def _own(data: bytes) -> None:
    """Take the clipboard, leave the caller, and serve the text until another app takes it or X ends."""
    import os

    if os.fork():
        os._exit(0)
    os.setsid()
    display = Display(None)
    display.core.SetSelectionOwner(display.window, display.atom("CLIPBOARD"), 0)
    display.sync()
    # Letting go of the caller's pipes is what tells it that the text is there.
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(nowhere, stream)
    offers = {display.atom(name): data for name in ("UTF8_STRING", "text/plain;charset=utf-8")}
    offers[Atom.STRING] = data.decode().encode("latin-1", "replace")
    targets = display.atom("TARGETS")
    offers[targets] = struct.pack(f"={len(offers) + 1}I", targets, *offers)
    for event in display.events(None):
        if isinstance(event, SelectionClearEvent):
            return
        if isinstance(event, SelectionRequestEvent):
            place = (event.property or event.target) if event.target in offers else 0
            if place:
                kind, unit = (Atom.ATOM, 4) if event.target == targets else (event.target, 1)
                content = offers[event.target]
                for at in range(0, len(content) or 1, _PIECE):
                    piece, mode = content[at : at + _PIECE], _APPEND if at else _REPLACE
                    display.core.ChangeProperty(mode, event.requestor, place, kind, unit * 8, len(piece) // unit, piece)
            fields = (event.time, event.requestor, event.selection, event.target, place)
            display.core.SendEvent(False, event.requestor, 0, struct.pack("=B3x5I8x", _SELECTION_NOTIFY, *fields))


if __name__ == "__main__":
    _own(sys.stdin.buffer.read())
