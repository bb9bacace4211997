"""Reading and editing an app's elements over AT-SPI."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import cast

from protocol_launcher.core.errors import NotFound, Timeout
from protocol_launcher.core.logs import traced_privately
from protocol_launcher.platforms.linux import atspi_roles as roles
from protocol_launcher.platforms.linux.atspi_bus import Bus, Ref, connect
from protocol_launcher.platforms.linux.x11 import XConnection
from protocol_launcher.platforms.model import Node, Rect, Tree, Window

_ROOT = "/org/a11y/atspi/accessible/root"
_SECONDS = 5
_MOST_NODES = 4000
# A spreadsheet claims a billion children, and hangs when asked for them.
_MOST_CHILDREN = 600
_LONGEST_VALUE = 20_000
_SCREEN, _WINDOW = 0, 1
_LABELLED_BY = 2
_HOLD_TEXT = frozenset({"textbox", "spinbutton", "paragraph", "terminal"})
_HOLD_NUMBER = frozenset({"slider", "progressbar"})
_NEED_NAME = frozenset({"textbox", "spinbutton", "combobox", "button", "checkbox", "radio", "slider", "switch"})
_EVERYWHERE = Rect(-(1 << 20), -(1 << 20), 1 << 21, 1 << 21)


class _Reader:
    """One walk of one window. Calls overlap, and what is not showing is not entered."""

    def __init__(self, bus: Bus, window: Window, frame: Rect, is_gtk4: bool) -> None:
        self._bus = bus
        self._seen: set[Ref] = set()
        self.partial = False
        self._is_gtk4 = is_gtk4
        # GTK 4 marks only the window as showing, and knows positions only within it.
        self._shown, self._space = (roles.VISIBLE, _WINDOW) if is_gtk4 else (roles.SHOWING, _SCREEN)
        self._origin = (
            (window.bounds if window.bounds.area < window.surface.area else window.surface) if is_gtk4 else None
        )
        # A scaled app counts in units of several pixels.
        self._scale = max(round(window.bounds.width / frame.width), 1) if frame.width > 0 else 1

    def _on_screen(self, box: list[int] | None) -> Rect:
        x, y, width, height = (value * self._scale for value in box or (0, 0, 0, 0))
        return (
            Rect(x + self._origin.x, y + self._origin.y, width, height) if self._origin else Rect(x, y, width, height)
        )

    async def read(self, ref: Ref, view: Rect = _EVERYWHERE) -> Node | None:
        bus = self._bus
        state = await bus.call(ref, "Accessible.GetState")
        if not state or not state[0] & self._shown or ref in self._seen:
            return None
        if len(self._seen) >= _MOST_NODES:
            self.partial = True
            return None
        self._seen.add(ref)
        number, name, count, box = await asyncio.gather(
            bus.call(ref, "Accessible.GetRole"),
            bus.get(ref, "Accessible.Name"),
            bus.get(ref, "Accessible.ChildCount"),
            bus.call(ref, "Component.GetExtents", "u", self._space),
        )
        role = roles.ROLES.get(number, "generic")
        # A menu opens over everything, wherever its owner is.
        view = _EVERYWHERE if role == "menu" else view
        bounds = self._on_screen(box).overlap(view)
        # GTK 4 gives a nameless widget the name of its class.
        name = "" if not name or (self._is_gtk4 and re.fullmatch(r"(?:Gtk|Adw)[A-Z]\w+", name)) else name
        node = Node(ref, role, name, roles.state_names(state[0] | state[1] << 32, number), bounds)
        await self._complete(node, ref)
        if count and not 0 < count <= _MOST_CHILDREN:
            node.unread = abs(count)
        elif count:
            inner = bounds if number in roles.CLIPPING_ROLES else view
            children = await bus.call(ref, "Accessible.GetChildren") or ()
            found = await asyncio.gather(*(self.read((child[0], child[1]), inner) for child in children))
            node.children = [child for child in found if child]
        return node

    async def _complete(self, node: Node, ref: Ref) -> None:
        bus = self._bus
        if node.role in _HOLD_TEXT and "password" not in node.states:
            length = await bus.get(ref, "Text.CharacterCount") or 0
            text = await bus.call(ref, "Text.GetText", "ii", 0, min(length, _LONGEST_VALUE)) if length else ""
            node.value = (text or "") + "…" * (length > _LONGEST_VALUE)
        elif node.role in _HOLD_NUMBER and (value := await bus.get(ref, "Value.CurrentValue")) is not None:
            node.value = f"{value:g}"
        if not node.name and node.role in _NEED_NAME:
            relations = await bus.call(ref, "Accessible.GetRelationSet") or ()
            label = next((targets[0] for kind, targets in relations if kind == _LABELLED_BY and targets), None)
            node.name = (
                await (bus.get(label, "Accessible.Name") if label else bus.get(ref, "Accessible.Description")) or ""
            )


class AtSpi:
    def __init__(self, x: XConnection) -> None:
        self._x = x
        self._bus: Bus | None = None

    @asynccontextmanager
    async def _talking(self) -> AsyncIterator[Bus]:
        if self._bus is None or not self._bus.connected:
            self._bus = await connect(self._x)
        try:
            async with asyncio.timeout(_SECONDS):
                yield self._bus
        except TimeoutError:
            raise Timeout(f"the app has not answered for {_SECONDS} s: it is busy, hung or stopped") from None

    @traced_privately
    async def tree(self, window: Window) -> Tree | None:
        async with self._talking() as bus:
            apps = await bus.call(("org.a11y.atspi.Registry", _ROOT), "Accessible.GetChildren") or ()
            pids = await asyncio.gather(*(bus.pid(app[0]) for app in apps))
            for app in (app for app, pid in zip(apps, pids, strict=True) if pid == window.pid):
                if found := await _frame_of(bus, app, window):
                    toolkit, version = await asyncio.gather(
                        bus.get(app, "Application.ToolkitName"), bus.get(app, "Application.Version")
                    )
                    reader = _Reader(bus, window, found[1], f"{toolkit} {version}".lower().startswith("gtk 4"))
                    root = await reader.read(found[0])
                    return Tree(root, reader.partial) if root else None
        return None

    @traced_privately
    async def focus(self, node: Node) -> None:
        ref = cast(Ref, node.handle)
        async with self._talking() as bus:
            caret = await bus.get(ref, "Text.CaretOffset")
            await bus.call(ref, "Component.GrabFocus")
            # Taking the focus selects all of a one-line field, and typing would then replace it.
            if caret is not None:
                multiline = "multiline" in node.states
                end = caret if multiline else await bus.get(ref, "Text.CharacterCount")
                await bus.call(ref, "Text.SetCaretOffset", "i", end or 0)

    @traced_privately
    async def text(self, node: Node) -> str:
        ref = cast(Ref, node.handle)
        async with self._talking() as bus:
            return await _text(bus, ref, 0, await _length(bus, ref))

    @traced_privately
    async def put_text(self, node: Node, text: str, replace: bool) -> str | None:
        ref = cast(Ref, node.handle)
        async with self._talking() as bus:
            if "org.a11y.atspi.EditableText" not in (await bus.call(ref, "Accessible.GetInterfaces") or ()):
                return None
            # Offsets are in the toolkit's own units, so only the app itself cuts text at them.
            length = await _length(bus, ref)
            if replace:
                start, end = 0, length
            elif await bus.call(ref, "Text.GetNSelections"):
                start, end = sorted(await bus.call(ref, "Text.GetSelection", "i", 0))
            else:
                start = end = max(await bus.get(ref, "Text.CaretOffset") or 0, 0)
            head, tail = await _text(bus, ref, 0, start), await _text(bus, ref, end, length)
            if end > start:
                await bus.call(ref, "EditableText.DeleteText", "ii", start, end)
            # GTK wants the size in bytes. Qt wants UTF-16 units, and pads the text with NULs up to a larger number.
            is_qt = await bus.get((ref[0], _ROOT), "Application.ToolkitName") == "Qt"
            await bus.call(
                ref, "EditableText.InsertText", "isi", start, text, _units(text) if is_qt else len(text.encode())
            )
            await bus.call(ref, "Text.SetCaretOffset", "i", await _length(bus, ref) - (length - end))
            return head + text + tail


def _units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


async def _length(bus: Bus, ref: Ref) -> int:
    length: int | None = await bus.get(ref, "Text.CharacterCount")
    if length is None:
        raise NotFound("the field is gone, or has no text to read")
    return length


async def _text(bus: Bus, ref: Ref, start: int, end: int) -> str:
    text = await bus.call(ref, "Text.GetText", "ii", start, end) or "" if end > start else ""
    # The bus cuts a text at a NUL. What is missing must show, or a damaged text would read back as right.
    return text + "\ufffd" * (end - start - _units(text))


async def _frame_of(bus: Bus, app: Ref, window: Window) -> tuple[Ref, Rect] | None:
    """Which of an app's top-level elements is this window: by title, then by place."""

    async def rank(frame: Ref) -> tuple[bool, int, Ref, Rect] | None:
        state, name, box = await asyncio.gather(
            bus.call(frame, "Accessible.GetState"),
            bus.get(frame, "Accessible.Name"),
            bus.call(frame, "Component.GetExtents", "u", _SCREEN),
        )
        if not state or not state[0] & (roles.SHOWING | roles.VISIBLE) or not box:
            return None
        place = Rect(*box)
        distance = min(
            abs(place.x * scale - own.x) + abs(place.y * scale - own.y) + abs(place.width * scale - own.width)
            for own in (window.bounds, window.surface)
            for scale in (1, 2, 3)
        )
        # Another window's elements would send a click astray, so one of the two signs must agree.
        named = bool(name) and name == window.title
        return (not named, distance, (frame[0], frame[1]), place) if named or distance < 100 else None

    ranked = await asyncio.gather(*map(rank, await bus.call(app, "Accessible.GetChildren") or ()))
    best = min(filter(None, ranked), key=lambda found: found[:2], default=None)
    return best and best[2:]
