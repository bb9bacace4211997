"""The built-in tools. A tool's name starts with its group's."""

from protocol_launcher.core.registry import Registry

_MODULES = {
    "pl": "meta",
    "window": "windows",
    "process": "processes",
    "file": "files",
    "system": "system",
    "terminal": "terminals",
    "open": "opening",
    "clipboard": "clipboard",
    "ui": "ui",
}


def built_in_registry() -> Registry:
    return Registry({group: f"{__name__}.{module}" for group, module in _MODULES.items()})
