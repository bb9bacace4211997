"""Sending input so that it reaches the meant window and no other."""

import re
from collections.abc import Sequence

from protocol_launcher.core.errors import ExpectationFailed, InvalidArguments
from protocol_launcher.core.waiting import attempts
from protocol_launcher.platforms import host
from protocol_launcher.platforms.interfaces import Button
from protocol_launcher.platforms.model import Node
from protocol_launcher.screen.view import Sight, View
from protocol_launcher.screen.windows import bring_to_front, innermost

_DESTRUCTIVE = re.compile(
    r"\b(?:delete|erase|wipe|replace|overwrite|reformat|uninstall|discard|remove|(?:to|empty)(?: the)? trash)\b"
    r"|^\W*format\W*$|\bformat (?:disk|drive|partition|volume|device)"
    r"|删除|刪除|格式化|替换|替換|取代|覆盖|覆蓋|清空|抹掉|移除|卸载|回收站",
    re.IGNORECASE,
)
_PRESSABLE = frozenset({"button", "menuitem", "link"})
_AGREES = re.compile(r"^\W*(?:yes|ok|continue|confirm|是|确定|確定|确认|继续)\b", re.IGNORECASE)


def destructive_name(name: str) -> bool:
    return bool(_DESTRUCTIVE.search(name))


def destroys(node: Node, sight: Sight) -> bool:
    """Whether pressing it deletes, formats or replaces: by its name, or by the question that it says yes to."""
    if node.role not in _PRESSABLE:
        return False
    asked = (other.name for other in sight.nodes() if other.role == "text" and sight.is_dialog)
    return destructive_name(node.name) or (bool(_AGREES.match(node.name)) and any(map(destructive_name, asked)))


def destroyed_by_keys(keys: Sequence[str], sight: Sight) -> Node | None:
    """A destructive control that this chord may press."""
    names = {key.lower() for key in keys}
    presses = not names.isdisjoint({"enter", "return", "kp_enter", "iso_enter", "space", "kp_space", " "})
    by_letter = any(len(key) == 1 for key in keys) and sight.is_dialog
    for node in sight.nodes():
        # With no field to take it, a letter is a shortcut even without Alt.
        reached = (presses and node.states & {"focused", "default", "selected"}) or (
            by_letter and ("alt" in names or not any("editable" in other.states for other in sight.nodes()))
        )
        if reached and destroys(node, sight):
            return node
    return None


def parse_keys(keys: str) -> list[list[str]]:
    """`ctrl+a delete` is two chords. `ctrl++` ends in the plus key."""
    chords = [re.split(r"(?<=[^+])\+(?=.)", chord) for chord in re.sub(r"(?<=\w) \+ (?=\S)", "+", keys).split()]
    if not chords:
        raise InvalidArguments("keys: name a key or a chord, such as enter, space or ctrl+s")
    for chord in chords:
        host().input().check_chord(chord)
    return chords


async def come_forward(view: View, sight: Sight) -> Sight:
    """Give the window the focus, and see it as it then is."""
    window = sight.window
    blocker = innermost(window, sight.windows, modal_only=True)
    if blocker is not window:
        raise ExpectationFailed(f"{window} is blocked by its dialog {blocker}, which must be answered first")
    view.work_in(window, sight.windows)
    if window.active and window.visible:
        return sight
    await bring_to_front(window)
    await host().windows().catch_up(window)
    return await view.look(window.id, exactly=True)


async def click_at(sight: Sight, x: int, y: int, button: Button = "left", count: int = 1) -> None:
    windows = host().windows()
    async for spent in attempts(0.5):
        if (other := await windows.receiver_at(sight.window, x, y)) is None:
            await host().input().click(x, y, button, count)
            return
        if spent < 0.1:
            await windows.activate(sight.window)
    raise ExpectationFailed(f"a click at {x},{y} would not reach {sight.window} but {other}, so none was sent")
