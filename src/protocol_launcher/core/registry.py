"""Finds tools by name. A group's module is imported only when one of its tools is wanted."""

import importlib
from collections.abc import Mapping

from protocol_launcher.core.errors import NotFound, did_you_mean
from protocol_launcher.core.tool import Tool


def canonical(name: str) -> str:
    return name.replace(".", "_")


class Registry:
    def __init__(self, groups: Mapping[str, str]) -> None:
        """`groups` maps the first word of a tool's name to the module that defines it."""
        self.groups = groups
        self._loaded: dict[str, dict[str, Tool]] = {}

    def group(self, name: str) -> dict[str, Tool]:
        if name not in self._loaded:
            members = vars(importlib.import_module(self.groups[name])).values()
            self._loaded[name] = {
                member.name: member
                for member in members
                if isinstance(member, Tool) and member.name.startswith(f"{name}_")
            }
        return self._loaded[name]

    def all(self) -> list[Tool]:
        return [member for name in self.groups for member in self.group(name).values()]

    def get(self, name: str) -> Tool | None:
        name = canonical(name)
        group = name.partition("_")[0]
        return self.group(group).get(name) if group in self.groups else None

    def find(self, name: str) -> Tool:
        if found := self.get(name):
            return found
        hint = did_you_mean(canonical(name), (member.name for member in self.all()))
        raise NotFound(f"there is no tool or action named {name[:80]!r}.{hint} pl_list_actions lists them.")
