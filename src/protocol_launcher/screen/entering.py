"""Getting text and keys into the meant field."""

import re

from protocol_launcher.core.errors import ExpectationFailed, InvalidArguments
from protocol_launcher.core.text import shorten
from protocol_launcher.core.waiting import attempts
from protocol_launcher.platforms import host
from protocol_launcher.platforms.model import Node
from protocol_launcher.screen import selectors, snapshot
from protocol_launcher.screen.view import Sight, View

_SECONDS = 1.5


def parse_keys(keys: str) -> list[list[str]]:
    """`ctrl+a delete` is two chords. `ctrl++` ends in the plus key."""
    chords = [re.split(r"(?<=[^+])\+(?=.)", chord) for chord in re.sub(r"(?<=\w) \+ (?=\S)", "+", keys).split()]
    if not chords:
        raise InvalidArguments("keys: name a key or a chord, such as enter, space or ctrl+s")
    for chord in chords:
        host().input().check_chord(chord)
    return chords


async def focus_field(view: View, sight: Sight, target: str | None) -> tuple[Sight, Node | None]:
    """The field that has the focus, after giving it to the target. None when the app shows no fields."""
    window = sight.window.key
    if target is None:
        field = sight.focused()
        # Letters sent to a button or a list would act as shortcuts.
        misplaced = not field.takes_text if field else any(node.takes_text for node in sight.nodes())
        if misplaced:
            holder = snapshot.label(field) if field else "nothing"
            raise InvalidArguments(f"{holder} has the focus, not a field. Give a target:", view.describe(sight))
        return sight, field
    sight, wanted = await view.locate(window, selectors.parse(target), exactly=True, seen=sight)
    if "focused" in wanted.states:
        return sight, wanted
    await host().accessibility().focus(wanted)
    async for _ in attempts(_SECONDS):
        sight = await view.look(window, exactly=True)
        if (field := sight.again(wanted)) and "focused" in field.states:
            return sight, field
    raise ExpectationFailed(f"{snapshot.label(wanted)} did not take the focus, so nothing was typed")


async def enter_text(sight: Sight, field: Node | None, text: str, replace: bool) -> bool:
    """True once the text has been read back as right; False where it cannot be read."""
    elements, keys = host().accessibility(), host().input()
    readable = field if field and "editable" in field.states and "password" not in field.states else None
    wanted = await elements.put_text(readable, text, replace) if readable else None
    before = await elements.text(readable) if readable and wanted is None else ""
    if wanted is None:
        for chord in (["ctrl", "a"], ["backspace"]) if replace else ():
            await keys.press(sight.window, chord)
        await keys.type(sight.window, text)
    if readable is None:
        return False
    async for _ in attempts(_SECONDS):
        now = await elements.text(readable)
        if wanted is not None and now == wanted:
            return True
        if wanted is None and (now == text if replace else text in now and (now != before or not text)):
            return True
    raise ExpectationFailed(f"{snapshot.label(readable)} did not take the text as given. It holds:", shorten(now, 500))


async def submit(view: View, window: str) -> Sight:
    """Press Enter. Returns the window as it was just before."""
    # A dialog enables its default button a moment after its field is filled, and loses an Enter before that.
    async for _ in attempts(_SECONDS):
        sight = await view.look(window, exactly=True)
        if not any({"default", "disabled"} <= node.states for node in sight.nodes()):
            break
    await host().input().press(sight.window, ["enter"])
    return sight
