"""A tree of elements as short indented text, and the refs that name its lines."""

import json
from collections.abc import Hashable, Iterator
from itertools import groupby

from protocol_launcher.core.text import shorten
from protocol_launcher.platforms.model import Node

_LONGEST_VALUE = 200
_KEPT_REFS = 50_000
_SHOWN_STATES = ("checked", "mixed", "pressed", "selected", "expanded", "disabled", "password", "focused")
_NOISE = frozenset({"scrollbar", "separator"})
# Worth a line only when they have a name.
_WRAPPERS = frozenset(
    {"generic", "group", "toolbar", "menubar", "tablist", "list", "document", "status", "img", "text", "paragraph"}
    | {"row", "cell", "dialog", "window", "alert"}
)
_NO_REF = frozenset({"generic", "text", "status", "heading", "paragraph", "alert"})


class Refs:
    """Each ref stands for one element with one role and name, for good."""

    def __init__(self) -> None:
        self._by_key: dict[tuple[str, Hashable, str, str], str] = {}
        self._keys: dict[str, tuple[str, Hashable, str, str]] = {}
        self._issued = 0

    def of(self, window_id: str, node: Node) -> str:
        key = window_id, node.handle, node.role, node.name
        if key not in self._by_key:
            self._issued += 1
            self._by_key[key], self._keys[f"e{self._issued}"] = f"e{self._issued}", key
            if oldest := self._keys.pop(f"e{self._issued - _KEPT_REFS}", None):
                del self._by_key[oldest]
        return self._by_key[key]

    def window_of(self, ref: str) -> str | None:
        return self._keys[ref][0] if ref in self._keys else None

    def find(self, ref: str, root: Node) -> Node | None:
        wanted = self._keys[ref][1:] if ref in self._keys else None
        return next((node for node in root.walk() if (node.handle, node.role, node.name) == wanted), None)


def _quoted(text: str, limit: int = _LONGEST_VALUE) -> str:
    return json.dumps(shorten(text, limit), ensure_ascii=False)


def label(node: Node) -> str:
    role = "group" if node.role == "generic" else node.role
    return f"{role} {_quoted(node.name.strip())}" if node.name.strip() else role


def line(node: Node, refs: Refs, window_id: str, longest: int = _LONGEST_VALUE) -> str:
    parts = [label(node)]
    if node.value:
        parts.append(f"= {_quoted(node.value, longest)}")
    parts += [f"[{state}]" for state in _SHOWN_STATES if state in node.states]
    if node.unread:
        parts.append(f"[{node.unread} items, too many to read]")
    return " ".join(parts if node.role in _NO_REF else [*parts, refs.of(window_id, node)])


def _reading_order(nodes: list[Node]) -> list[Node]:
    rows: list[list[Node]] = []
    for node in sorted(nodes, key=lambda node: node.bounds.y):
        if rows and node.bounds.y < rows[-1][0].bounds.centre[1]:
            rows[-1].append(node)
        else:
            rows.append([node])
    return [node for row in rows for node in sorted(row, key=lambda node: node.bounds.x)]


def tidy(root: Node) -> None:
    """Put elements in the order that they are seen in, and give a nameless control the text that it holds."""
    for node in root.walk():
        # A grid lists its children in the order that they were added, or the reverse.
        if node.role in ("generic", "group") and all(child.bounds.area for child in node.children):
            node.children = _reading_order(node.children)
        if not node.name and node.role in ("button", "cell", "listitem", "tab", "menuitem", "link", "treeitem"):
            named = [inner for inner in node.walk() if inner.name]
            worded = [inner for inner in named if inner.role != "img"] or named
            node.name = " ".join(dict.fromkeys(inner.name for inner in worded))


def render(root: Node, refs: Refs, window_id: str) -> list[str]:
    # A label that a control has taken as its name says nothing more.
    taken = {node.name.strip() for node in root.walk() if node.role not in _WRAPPERS}

    def lines(node: Node, indent: str) -> Iterator[str]:
        if node.role in _NOISE:
            return
        says_something = node.value or node.unread or (node.name.strip() and node.name.strip() not in taken)
        # The names of layout boxes and icons are mostly meant for programmers.
        if node.role == "img" or (node.role == "generic" and node.children):
            says_something = node.role == "img" and not indent and bool(says_something)
        if node.bounds.area and (node.role not in _WRAPPERS or says_something):
            yield indent + line(node, refs, window_id)
            indent += "  "
        cells = [child for child in node.children if child.role == "cell" and child.bounds.area]
        is_flat = node.role in ("table", "row") and not any(
            inner.role not in _WRAPPERS for cell in cells for inner in cell.walk()
        )
        for child in node.children:
            if not (is_flat and child.role == "cell"):
                yield from lines(child, indent)
        for _, group in groupby(cells if is_flat else (), key=lambda cell: cell.bounds.y):
            row = list(group)
            if named := [cell for cell in row if cell.name]:
                selected = " [selected]" * any("selected" in cell.states for cell in row)
                values = " | ".join(_quoted(cell.name) for cell in row)
                yield f"{indent}row {values}{selected} {refs.of(window_id, named[0])}"

    return [text for child in root.children for text in lines(child, "")]
