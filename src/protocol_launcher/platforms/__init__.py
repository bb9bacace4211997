"""The only layer that knows which OS it is on."""

import sys
from functools import cache
from typing import TYPE_CHECKING

from protocol_launcher.core.errors import Unavailable

if TYPE_CHECKING:
    from protocol_launcher.platforms.interfaces import Host


@cache
def host() -> "Host":
    if sys.platform == "linux":
        from protocol_launcher.platforms.linux.host import LinuxHost

        return LinuxHost()
    raise Unavailable(f"this version of pl runs on Linux only, not on {sys.platform}")
