"""Top-level windows on X11, through the window manager (EWMH)."""

import asyncio
import itertools
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from xcffib.xproto import ClientMessageEvent, EventMask, MapState, PropertyNotifyEvent

from protocol_launcher.core.errors import Unavailable
from protocol_launcher.core.logs import traced
from protocol_launcher.platforms.interfaces import WindowState
from protocol_launcher.platforms.linux.x11 import GONE, Display, XConnection
from protocol_launcher.platforms.model import Monitor, Rect, Window

_PROPERTIES = (
    *("_NET_WM_NAME", "WM_NAME", "WM_CLASS", "WM_TRANSIENT_FOR", "_NET_WM_STATE", "_NET_WM_WINDOW_TYPE"),
    *("_NET_FRAME_EXTENTS", "_GTK_FRAME_EXTENTS"),
)
# Window managers obey a pager at once, where they may only flash the window for an app.
_FROM_PAGER = 2
_ICONIC = 3
_STATIC_GRAVITY = 10
_PING_SECONDS = 3


def _number(window: Window) -> int:
    return int(window.id, 16)


def _read(display: Display, numbers: Sequence[int], active: int) -> list[tuple[Window, bool]]:
    """Each window, and whether it is an app's own, not a panel or the desktop."""
    core = display.core
    requests = [
        (
            [display.request(number, name) for name in _PROPERTIES],
            [
                core.GetGeometry(number),
                core.TranslateCoordinates(number, display.root, 0, 0),
                core.GetWindowAttributes(number),
            ],
        )
        for number in numbers
    ]
    found = []
    for number, pid, (properties, others) in zip(numbers, display.pids(list(numbers)), requests, strict=True):
        try:
            found.append(_window(display, number, pid, number == active, properties, others))
        except GONE:
            for request in properties + others:
                request.discard_reply()
    return found


def _window(
    display: Display, number: int, pid: int | None, active: bool, properties: list[Any], others: list[Any]
) -> tuple[Window, bool]:
    title, old_title, classes = map(display.text, properties[:3])
    owner, state, kinds, frame, shadow = map(display.numbers, properties[3:])
    size, origin, attributes = (request.reply() for request in others)
    left, right, top, bottom = (
        drawn - unseen for drawn, unseen in zip((*frame, 0, 0, 0, 0)[:4], (*shadow, 0, 0, 0, 0)[:4], strict=True)
    )

    def has(name: str) -> bool:
        return display.atom(f"_NET_WM_STATE_{name}") in state

    names = [name for name in classes.split("\0") if name]
    window = Window(
        id=f"{number:#x}",
        title=title or old_title,
        app=names[-1] if names else "",
        aliases=tuple(names[:-1]),
        pid=pid,
        bounds=Rect(origin.dst_x - left, origin.dst_y - top, size.width + left + right, size.height + top + bottom),
        surface=Rect(origin.dst_x, origin.dst_y, size.width, size.height),
        visible=attributes.map_state == MapState.Viewable and not has("HIDDEN"),
        active=active,
        minimized=has("HIDDEN"),
        maximized=has("MAXIMIZED_VERT") and has("MAXIMIZED_HORZ"),
        modal=has("MODAL"),
        owner=f"{owner[0]:#x}" if owner and owner[0] not in (0, display.root) else None,
    )
    furniture = {display.atom(f"_NET_WM_WINDOW_TYPE_{kind}") for kind in ("DOCK", "DESKTOP")}
    return window, not attributes.override_redirect and furniture.isdisjoint(kinds)


def _list(display: Display, everything: bool) -> list[Window]:
    requests = [display.request(display.root, name) for name in ("_NET_CLIENT_LIST_STACKING", "_NET_ACTIVE_WINDOW")]
    stacking, active = map(display.numbers, requests)
    if not stacking and not display.numbers(display.request(display.root, "_NET_SUPPORTING_WM_CHECK")):
        raise Unavailable("this display has no window manager; start one, or use --desktop private")
    found = _read(display, stacking[::-1], active[0] if active else 0)
    windows = [window for window, ordinary in found if ordinary or everything]
    if everything:
        others = [number for number in display.core.QueryTree(display.root).reply().children if number not in stacking]
        # Toolkits keep tiny windows for their own use.
        windows += [
            window
            for window, ordinary in _read(display, others, 0)
            if ordinary and window.title and window.app and not window.visible and window.bounds.width > 10
        ]
    return windows


def _monitors(display: Display) -> list[Monitor]:
    import xcffib.randr

    dpi = re.search(r"(?m)^Xft\.dpi:\s*(\d+)", display.text(display.request(display.root, "RESOURCE_MANAGER")))
    scale = round(int(dpi[1]) / 96, 2) if dpi else 1.0
    monitors = [
        Monitor(
            display.core.GetAtomName(found.name).reply().name.to_string(),
            Rect(found.x, found.y, found.width, found.height),
            scale,
            bool(found.primary),
        )
        for found in display.connection(xcffib.randr.key).GetMonitors(display.root, True).reply().monitors
    ]
    return sorted(monitors, key=lambda monitor: (not monitor.primary, monitor.bounds.x, monitor.bounds.y))


def _receiver_at(display: Display, window: Window, x: int, y: int) -> str | None:
    under = [display.root]
    while child := display.core.TranslateCoordinates(display.root, under[-1], x, y).reply().child:
        under.append(child)
    if _number(window) in under:
        return None
    is_menu = len(under) > 1 and display.core.GetWindowAttributes(under[1]).reply().override_redirect
    if is_menu and window.pid and display.pids(under[1:2]) == [window.pid]:
        return None
    others = [other for other in _list(display, everything=True) if _number(other) in under]
    return str(others[0]) if others else "the desktop, a window's frame or another app's pop-up"


class XWindows:
    def __init__(self, x: XConnection) -> None:
        self.x = x
        self._pings = itertools.count(os.getpid() << 8)

    @traced
    async def list(self, everything: bool = False) -> Sequence[Window]:
        return await self.x.run(lambda display: _list(display, everything))

    @traced
    async def monitors(self) -> Sequence[Monitor]:
        return await self.x.run(_monitors)

    @traced
    async def activate(self, window: Window) -> None:
        def work(display: Display) -> None:
            number = _number(window)
            workspace = display.numbers(display.request(number, "_NET_WM_DESKTOP"))
            if not window.visible and workspace and workspace[0] != 0xFFFFFFFF:
                display.message(display.root, "_NET_CURRENT_DESKTOP", workspace[0])
            if not window.visible:
                display.core.MapWindow(number)
            display.message(number, "_NET_ACTIVE_WINDOW", _FROM_PAGER)

        await self.x.run(work)

    @traced
    async def set_state(self, window: Window, state: WindowState) -> None:
        def work(display: Display) -> None:
            number = _number(window)
            if state == "close":
                display.message(number, "_NET_CLOSE_WINDOW", 0, _FROM_PAGER)
            elif state == "minimize":
                display.message(number, "WM_CHANGE_STATE", _ICONIC)
            else:
                both = [display.atom(f"_NET_WM_STATE_MAXIMIZED_{way}") for way in ("VERT", "HORZ")]
                display.message(number, "_NET_WM_STATE", state == "maximize", *both, _FROM_PAGER)

        if state in ("maximize", "restore") and not window.visible:
            await self.activate(window)
        await self.x.run(work)

    @traced
    async def move(self, window: Window, bounds: Rect) -> None:
        outer, inner = window.bounds, window.surface
        # With static gravity the numbers are the app's own area, whatever the window manager draws around it.
        place = (
            bounds.x + inner.x - outer.x,
            bounds.y + inner.y - outer.y,
            max(bounds.width + inner.width - outer.width, 1),
            max(bounds.height + inner.height - outer.height, 1),
        )
        flags = _STATIC_GRAVITY | 0b1111 << 8 | _FROM_PAGER << 12
        await self.x.run(lambda display: display.message(_number(window), "_NET_MOVERESIZE_WINDOW", flags, *place))

    @traced
    async def receiver_at(self, window: Window, x: int, y: int) -> str | None:
        return await self.x.run(lambda display: _receiver_at(display, window, x, y))

    @traced
    async def catch_up(self, window: Window) -> bool:
        return await self.x.run(lambda display: self._catch_up(display, _number(window)))

    def _catch_up(self, display: Display, number: int) -> bool:
        # The window manager may be holding a click back, and it must show any window that the input opened.
        self._catch_up_manager(display)
        answered = self._ping(display, number)
        self._catch_up_manager(display)
        return answered

    def _catch_up_manager(self, display: Display) -> None:
        """It takes requests in order, so its answer to a harmless one shows that the earlier ones are done."""
        if display.atom("_NET_REQUEST_FRAME_EXTENTS") in display.numbers(
            display.request(display.root, "_NET_SUPPORTED")
        ):
            for _ in display.events(0):
                pass
            display.message(display.window, "_NET_REQUEST_FRAME_EXTENTS")
            for event in display.events(1):
                if isinstance(event, PropertyNotifyEvent) and event.window == display.window:
                    return

    def _ping(self, display: Display, number: int) -> bool:
        """An app answers a ping only after the events that came before it."""
        ping, stamp = display.atom("_NET_WM_PING"), next(self._pings) & 0x7FFFFFFF
        display.listen(display.root, EventMask.SubstructureNotify)
        try:
            if ping not in display.numbers(display.request(number, "WM_PROTOCOLS")):
                return False
            display.message(number, "WM_PROTOCOLS", ping, stamp, number, direct=True)
            for _ in range(_PING_SECONDS * 50):
                for event in display.events(0.02):
                    if isinstance(event, ClientMessageEvent) and list(event.data.data32)[:2] == [ping, stamp]:
                        return True
                # A window that the input closed never answers.
                if display.core.GetWindowAttributes(number).reply().map_state != MapState.Viewable:
                    return True
        except GONE:
            return True
        finally:
            display.listen(display.root, 0)
        return False

    @traced
    async def save_picture(self, file: Path, area: Rect) -> None:
        import mss
        import mss.tools

        def grab() -> None:
            with mss.MSS(display=self.x.name) as screen:
                shot = screen.grab({"left": area.x, "top": area.y, "width": area.width, "height": area.height})
            mss.tools.to_png(shot.rgb, shot.size, output=file)

        await asyncio.to_thread(grab)
