"""What a session sees of the desktop: its current window, that window's elements, and its refs."""

from collections.abc import Sequence

from msgspec import Struct

from protocol_launcher.core.errors import Ambiguous, ExpectationFailed, InvalidArguments, NotFound, did_you_mean
from protocol_launcher.core.session import Session
from protocol_launcher.core.waiting import attempts
from protocol_launcher.platforms import host
from protocol_launcher.platforms.model import Node, Tree, Window
from protocol_launcher.screen import selectors, snapshot
from protocol_launcher.screen.selectors import Selector
from protocol_launcher.screen.windows import bring_to_front, find_window, innermost, listing

TARGET_SECONDS = 3
NO_TREE = "this app shows no accessibility tree; ui_press, ui_type and ui_click with x and y still reach it"


class Sight(Struct):
    """One window at one moment."""

    window: Window
    windows: Sequence[Window]
    tree: Tree | None

    def nodes(self) -> list[Node]:
        return list(self.tree.root.walk()) if self.tree else []

    @property
    def is_dialog(self) -> bool:
        return bool(self.window.owner or (self.tree and self.tree.root.role in ("dialog", "alert")))

    def focused(self) -> Node | None:
        # Qt also marks the containers and the tab around the focused field.
        marked = [node for node in reversed(self.nodes()[1:]) if "focused" in node.states]
        return max(marked, key=lambda node: (node.takes_text, node.role not in ("generic", "group")), default=None)

    def again(self, node: Node) -> Node | None:
        """The same element, as it is in this sight."""
        return next((other for other in self.nodes() if other.handle == node.handle), None)


class View:
    def __init__(self, session: Session) -> None:
        self.refs = snapshot.Refs()
        # The window last worked in, then the windows that own it: where work goes on when it closes.
        self._trail: list[str] = []

    def work_in(self, window: Window, windows: Sequence[Window]) -> None:
        by_id = {other.id: other for other in windows}
        self._trail = [window.key]
        while window.owner in by_id and by_id[window.owner].key not in self._trail:
            window = by_id[window.owner]
            self._trail.append(window.key)

    async def look(self, query: str | None, exactly: bool = False) -> Sight:
        """The window that a caller means, or unless `exactly`, the dialog that it has opened."""
        window = await find_window(query, seconds=0 if exactly else TARGET_SECONDS) if query else None
        windows = await host().windows().list()
        if window is None:
            window = next((other for key in self._trail for other in windows if other.key == key), None)
        if window is None:
            why = "the window last worked in has closed" if self._trail else "this session has not worked in one yet"
            raise InvalidArguments(f"window: missing, and {why}. Open windows:", listing(windows) or "none")
        return await self.see(window if exactly else innermost(window, windows, modal_only=bool(query)), windows)

    async def come_forward(self, query: str | None) -> Sight:
        """Give a window the focus, and see it as it then is."""
        sight = await self.look(query, exactly=True)
        window = sight.window
        blocker = innermost(window, sight.windows, modal_only=True)
        if blocker is not window:
            raise ExpectationFailed(f"{window} is blocked by its dialog {blocker}, which must be answered first")
        self.work_in(window, sight.windows)
        if window.active and window.visible:
            return sight
        await bring_to_front(window)
        await host().windows().catch_up(window)
        return await self.look(window.key, exactly=True)

    async def see(self, window: Window, windows: Sequence[Window], seconds: float = 0) -> Sight:
        """`seconds`: how long a window that has just opened may take to offer its tree."""
        async for _ in attempts(seconds):
            if tree := await host().accessibility().tree(window):
                snapshot.tidy(tree.root)
                break
        return Sight(window, windows, tree)

    def lines(self, sight: Sight) -> list[str]:
        return snapshot.render(sight.tree.root, self.refs, sight.window.id) if sight.tree else []

    def describe(self, sight: Sight) -> str:
        notes = [] if sight.tree else [f"({NO_TREE})"]
        notes += ["(partial: the window has more elements than are read)"] if sight.tree and sight.tree.partial else []
        return "\n".join([f"window {sight.window}", *self.lines(sight), *notes])

    async def locate(
        self,
        query: str | None,
        path: Sequence[Selector],
        exactly: bool = False,
        unique: bool = True,
        seen: Sight | None = None,
    ) -> tuple[Sight, Node]:
        """Wait for the one enabled element that the path names; unless `unique`, for the first.

        `seen` is the window as it was a moment ago, which saves reading it again.
        """
        if ref := path[0].ref:
            query, exactly = self.refs.window_of(ref), True
            if query is None:
                raise NotFound(f"there is no ref {ref} in this session; ui_snapshot gives refs")
        async for spent in attempts(TARGET_SECONDS):
            sight, seen = seen or await self.look(query, exactly), None
            found = self.select(sight, path)[: None if unique else 1]
            if len(found) == 1 and "disabled" not in found[0].states:
                return sight, found[0]
            # Two matches seldom become one, except for a moment while a page is replaced.
            if len(found) > 1 and spent > 0.3:
                break
        shown = "\n".join(snapshot.line(node, self.refs, sight.window.id) for node in found[:15])
        if len(found) > 1:
            raise Ambiguous(f"{len(found)} elements in {sight.window} match; give one's ref:", shown)
        if found:
            raise ExpectationFailed(f"{snapshot.label(found[0])} has stayed disabled for {TARGET_SECONDS} s")
        if path[-1].ref:
            raise NotFound(f"{path[-1].ref} is gone or has changed. The window now:", self.describe(sight))
        near = did_you_mean(path[-1].name or "", (node.name.strip() for node in sight.nodes()[1:] if node.name))
        raise NotFound(f"the target is not showing in {sight.window}.", f"{near}\n{self.describe(sight)}".strip())

    def select(self, sight: Sight, path: Sequence[Selector]) -> list[Node]:
        found = [sight.tree.root] if sight.tree else []
        for selector in path:
            if selector.ref:
                found = [node for outer in found if (node := self.refs.find(selector.ref, outer))]
            else:
                found = list(
                    {id(node): node for outer in found for node in selectors.matches(selector, outer)}.values()
                )
        return found
