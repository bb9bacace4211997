"""Seeing and operating an app's controls."""

from types import SimpleNamespace
from typing import Annotated, Any

from msgspec import Meta

from protocol_launcher.core.errors import ExpectationFailed, Failed, InvalidArguments, Unavailable
from protocol_launcher.core.params import Use
from protocol_launcher.core.results import Outcome
from protocol_launcher.core.session import Session
from protocol_launcher.core.text import count, shorten
from protocol_launcher.core.tool import Effect, Risk, Scope, tool
from protocol_launcher.core.waiting import attempts
from protocol_launcher.platforms import host
from protocol_launcher.platforms.interfaces import Button
from protocol_launcher.platforms.model import Node
from protocol_launcher.screen import acting, selectors, snapshot
from protocol_launcher.screen.changes import Changes, changes_since
from protocol_launcher.screen.selectors import Selector
from protocol_launcher.screen.view import NO_TREE, Sight, View

WindowQuery = Annotated[
    str | None, Meta(description="id, title or app; default: the last one worked in, or its dialog")
]
Target = Annotated[str | None, Meta(max_length=2000)]
_FOUND_VALUE = 8000
_READ_BACK_SECONDS = 1.5


@tool(Risk.READ)
async def ui_snapshot(
    session: Session,
    window: WindowQuery = None,
    find: Annotated[str, Meta(description="only elements that match this selector or text, with full values")] = "",
) -> Outcome:
    """A window's visible elements, one a line, with refs (e12) to use as targets."""
    view = session.service(View)
    sight = await view.look(window)
    view.work_in(sight.window, sight.windows)
    if sight.tree is None:
        raise Unavailable(
            f"{sight.window}: {NO_TREE}"
            if sight.window.visible
            else f"{sight.window} is not showing; window_activate restores it"
        )
    data = {"window": sight.window.id, "partial": sight.tree.partial}
    if not find:
        return Outcome(view.describe(sight), data)
    found = [node for node in sight.nodes() if find.casefold() in (node.value or "").casefold()]
    found = view.select(sight, selectors.parse(find)) or found
    lines = [snapshot.line(node, view.refs, sight.window.id, _FOUND_VALUE) for node in found]
    return Outcome("\n".join([f"window {sight.window}: {count(len(lines), 'match')}", *lines]), data)


def _aim(sight: Sight, effect: Effect, what: str, danger: Node | None) -> None:
    """Tie the call to the window that was assessed, and say so in the question."""
    window = sight.window
    effect.pinned["window"] = window.key
    effect.scopes = [Scope("app", window.app or window.id)]
    effect.detail = f"{what} in {window} ({window.app})"
    if danger:
        effect.each_time = True
        effect.detail += f"\n{snapshot.label(danger)} may delete or replace something"


def _outcome(did: str, changes: Changes, sight: Sight, verified: bool) -> Outcome:
    data: dict[str, Any] = {"window": sight.window.id, "opened": changes.opened, "closed": changes.closed}
    return Outcome("\n".join([did if verified else f"{did}, with no visible effect", *changes.lines]), data, verified)


def _node_at(sight: Sight, x: int, y: int) -> Node | None:
    under = [node for node in sight.nodes() if node.bounds.holds(x, y)]
    return next((node for node in under if acting.destroys(node, sight)), None)


async def _open_path(view: View, sight: Sight, path: list[Selector]) -> tuple[Sight, Node]:
    """Open each menu or list on the way to a path's last element."""
    window = sight.window.id
    for length in range(1, len(path)):
        if not view.select(sight, path[: length + 1]):
            sight, node = await view.locate(window, path[:length], exactly=True)
            if node.role in ("menu", "combobox", "menuitem", "tab") and not acting.destroys(node, sight):
                await acting.click_at(sight, *node.bounds.centre)
                await host().windows().catch_up(sight.window)
                sight = await view.look(window, exactly=True)
    found = view.select(sight, path)
    if len(found) == 1 and "disabled" not in found[0].states:
        return sight, found[0]
    return await view.locate(window, path, exactly=True)


@tool(Risk.HIGH, sends_input=True)
async def ui_click(
    session: Session,
    target: Target = None,
    x: int | None = None,
    y: int | None = None,
    window: WindowQuery = None,
    button: Button = "left",
    count: Annotated[int, Meta(ge=1, le=3)] = 1,
) -> Outcome:
    """Click a target, or screen point x,y, and report what changed. A target is a ref (e12) or a selector:
    button "Save", "Save", textbox 2, or a menu path "File" > "Save As"."""
    view = session.service(View)
    before = await acting.come_forward(view, await view.look(window, exactly=True))
    if target is None:
        assert x is not None and y is not None, "the assessment has checked this"
        await acting.click_at(before, x, y, button, count)
        changes = await changes_since(view, before)
        return _outcome(f"clicked at {x},{y}", changes, before, changes.substantial)
    path = selectors.parse(target)
    try:
        sight, node = await _open_path(view, before, path)
        if len(path) > 1 and acting.destroys(node, sight) and not acting.destructive_name(path[-1].name or ""):
            raise Failed(f"the path ends at {snapshot.label(node)}, which may destroy something; give its full name")
    except Exception:
        # A menu left open would swallow the next input, the person's too.
        now = await view.look(window, exactly=True)
        for _ in range(
            sum(node.role == "menu" and bool(node.children) for node in now.nodes()) if len(path) > 1 else 0
        ):
            await host().input().press(now.window, ["escape"])
        raise
    await acting.click_at(sight, *node.bounds.centre, button, count)
    takes_focus = node.role in ("textbox", "spinbutton") and button == "left"
    changes = await changes_since(view, before, expected=not takes_focus)
    focused = (
        takes_focus
        and (now_focused := (await view.look(window, exactly=True)).focused())
        and now_focused.handle == node.handle
    )
    return _outcome(f"clicked {snapshot.label(node)}", changes, sight, changes.substantial or bool(focused))


@ui_click.assess
async def _assess_click(session: Session, call: SimpleNamespace, effect: Effect) -> None:
    view = session.service(View)
    if [call.x is None, call.y is None] != [call.target is not None] * 2:
        raise InvalidArguments(f"give either target, or x and y.\nCall it as {ui_click.signature}")
    if call.target is None:
        sight = await view.look(call.window)
        if not sight.window.bounds.holds(call.x, call.y) and not any(
            node.bounds.holds(call.x, call.y) for node in sight.nodes()
        ):
            raise InvalidArguments(f"x and y are screen pixels, and {sight.window} is at {sight.window.bounds}")
        _aim(sight, effect, f"clicks at {call.x},{call.y}", _node_at(sight, call.x, call.y))
        return
    path = selectors.parse(call.target)
    sight, node = await view.locate(call.window, path[:1], unique=len(path) == 1)
    if len(path) == 1:
        _aim(sight, effect, f"clicks {snapshot.label(node)}", _node_at(sight, *node.bounds.centre))
        effect.pinned["target"] = view.refs.of(sight.window.id, node)
    else:
        _aim(sight, effect, f"clicks {call.target}", None)
        effect.each_time = acting.destructive_name(path[-1].name or "")


async def _enter_text(sight: Sight, field: Node | None, text: str, replace: bool) -> str | None:
    """Returns the field's text once it has been read back as right, or None where it cannot be read."""
    elements, keys = host().accessibility(), host().input()
    readable = field if field and "editable" in field.states and "password" not in field.states else None
    wanted = await elements.put_text(readable, text, replace) if readable else None
    before = await elements.text(readable) if readable and wanted is None else ""
    if wanted is None:
        for chord in (["ctrl", "a"], ["backspace"]) if replace else ():
            await keys.press(sight.window, chord)
        await keys.type(sight.window, text)
    if readable is None:
        return None
    async for _ in attempts(_READ_BACK_SECONDS):
        now = await elements.text(readable)
        if wanted is not None and now == wanted:
            return now
        if wanted is None and (now == text if replace else text in now and (now != before or not text)):
            return now
    raise ExpectationFailed(f"{snapshot.label(readable)} did not take the text as given. It holds:", shorten(now, 500))


async def _submit(view: View, window: str) -> Sight:
    """Press Enter. Returns the window as it was just before."""
    # A dialog enables its default button a moment after its field is filled, and loses an Enter before that.
    async for _ in attempts(_READ_BACK_SECONDS):
        sight = await view.look(window, exactly=True)
        if not any({"default", "disabled"} <= node.states for node in sight.nodes()):
            break
    await host().input().press(sight.window, ["enter"])
    return sight


@tool(Risk.HIGH, sends_input=True)
async def ui_type(
    session: Session,
    text: Annotated[str, Use.TYPED, Meta(max_length=100_000)],
    target: Annotated[Target, Meta(max_length=2000, description="default: the focused field")] = None,
    window: WindowQuery = None,
    replace: Annotated[bool, Meta(description="clear the field first")] = False,
    submit: Annotated[bool, Meta(description="press Enter after")] = False,
) -> Outcome:
    """Type any text into a field and read it back."""
    view = session.service(View)
    sight = await acting.come_forward(view, await view.look(window, exactly=True))
    field = sight.focused()
    if target:
        wanted = (await view.locate(window, selectors.parse(target), exactly=True))[1]
        if field is None or field.handle != wanted.handle:
            await host().accessibility().focus(wanted)
            async for _ in attempts(_READ_BACK_SECONDS):
                sight = await view.look(window, exactly=True)
                if (field := sight.focused()) and field.handle == wanted.handle:
                    break
            else:
                raise ExpectationFailed(f"{snapshot.label(wanted)} did not take the focus, so nothing was typed")
    if field and field.role != "terminal" and field.states.isdisjoint({"editable", "password"}):
        # Letters sent to a button or a list would act as shortcuts.
        raise InvalidArguments(
            f"{snapshot.label(field)} has the focus, and takes no text. Give a target:", view.describe(sight)
        )
    if field is None and any("editable" in node.states for node in sight.nodes()):
        raise InvalidArguments("no field has the focus. Give a target:", view.describe(sight))
    held = await _enter_text(sight, field, text, replace)
    did = f"typed {count(len(text), 'character')} into {snapshot.label(field) if field else sight.window}"
    if field and "password" in field.states:
        did = f"typed into {snapshot.label(field)}"
    if submit:
        sight = await _submit(view, sight.window.id)
    changes = await changes_since(view, sight, expected=submit)
    if submit:
        did += " and pressed Enter" + ("" if changes.substantial else ", which had no visible effect")
    did += "" if held is not None else "; the text cannot be read back"
    outcome = _outcome(did, changes, sight, True)
    outcome.verified = held is not None and (changes.substantial or not submit)
    return outcome


@ui_type.assess
async def _assess_type(session: Session, call: SimpleNamespace, effect: Effect) -> None:
    view = session.service(View)
    field: Node | None
    if call.target:
        sight, field = await view.locate(call.window, selectors.parse(call.target))
        if field.role != "terminal" and field.states.isdisjoint({"editable", "password"}):
            raise InvalidArguments(f"target: {snapshot.label(field)} takes no text.", view.describe(sight))
        effect.pinned["target"] = view.refs.of(sight.window.id, field)
    else:
        sight = await view.look(call.window)
        field = sight.focused()
    fields = [field] if field else [node for node in sight.nodes() if node.states & {"editable", "password"}]
    if fields and all("password" in node.states for node in fields):
        effect.typed = "password"
    elif fields and all(node.states & {"editable", "password"} == {"editable"} for node in fields):
        effect.typed = "plain"
    enters = call.submit or ("\n" in call.text and not (field and "multiline" in field.states))
    danger = acting.destroyed_by_keys(["enter"], sight) if enters else None
    _aim(sight, effect, f"types into {snapshot.label(field) if field else 'the focused field'}", danger)


@tool(Risk.HIGH, sends_input=True)
async def ui_press(
    session: Session,
    keys: Annotated[str, Use.TYPED, Meta(max_length=500, description="ctrl+s; several with spaces: tab tab enter")],
    window: WindowQuery = None,
) -> Outcome:
    """Press keys in a window and report what changed."""
    view = session.service(View)
    before = await acting.come_forward(view, await view.look(window, exactly=True))
    for number, chord in enumerate(acting.parse_keys(keys)):
        if number:
            await host().windows().catch_up(before.window)
            now = await view.look(window, exactly=True)
            # The question could not foresee where the earlier keys would move the focus.
            if danger := acting.destroyed_by_keys(chord, now):
                raise Failed(
                    f"stopped after {count(number, 'key')}: the next may press {snapshot.label(danger)}; use ui_click"
                )
        await host().input().press(before.window, chord)
    changes = await changes_since(view, before)
    moved_focus = any("[focused]" in line for line in changes.lines)
    return _outcome(f"pressed {keys}", changes, before, changes.substantial or moved_focus)


@ui_press.assess
async def _assess_press(session: Session, call: SimpleNamespace, effect: Effect) -> None:
    chords = acting.parse_keys(call.keys)
    sight = await session.service(View).look(call.window)
    # Single characters, one after another, could spell out a password.
    spells = any(len(chord[-1]) == 1 and set(chord[:-1]) <= {"shift"} for chord in chords)
    if not (spells and (sight.tree is None or any("password" in node.states for node in sight.nodes()))):
        effect.typed = "plain"
    _aim(sight, effect, "presses keys", acting.destroyed_by_keys(chords[0], sight))
