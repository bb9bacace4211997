"""Protocol Launcher: one registry of desktop tools, one call path, several doors."""

__version__ = "0.1.0"
