"""audit.log: one JSON line for every call, refused ones too."""

import hashlib
import os
from collections.abc import Mapping
from typing import Any

import msgspec

from protocol_launcher.core.masking import mask_command, outgoing
from protocol_launcher.core.params import Use
from protocol_launcher.core.results import Result
from protocol_launcher.core.session import Session
from protocol_launcher.core.text import timestamp, well_formed
from protocol_launcher.core.tool import Effect, Tool

_NOT_RECORDED = "[not recorded]"


def _digest(text: str) -> dict[str, Any]:
    raw = text.encode(errors="surrogatepass")
    return {"bytes": len(raw), "sha256": hashlib.sha256(raw).hexdigest()}


def _recorded(tool: Tool | None, name: str, value: Any, plain: bool) -> Any:
    param = tool.params.get(name) if tool else None
    # A misspelled parameter may hold anything, a password included.
    if param is None or param.use is Use.NESTED or (param.use is Use.TYPED and not plain):
        return _NOT_RECORDED
    if param.use is Use.CONTENT:
        return _digest(str(value))
    if isinstance(value, list):
        return [mask_command(str(item)) for item in value]
    return mask_command(value) if isinstance(value, str) else value


def write_audit(
    session: Session, tool: Tool | None, given: Mapping[str, Any], effect: Effect | None, decision: str, result: Result
) -> None:
    types = tool is not None and any(param.use is Use.TYPED for param in tool.params.values())
    plain = not types or (effect is not None and effect.typed == "plain")
    facts = {
        "params": {name: _recorded(tool, name, value, plain) for name, value in given.items()},
        "command": mask_command(effect.command) if effect and effect.command and plain else None,
        "paths": list(map(str, effect.reads + effect.writes + effect.entries)) if effect else [],
        "detail": mask_command(effect.detail) if effect else "",
    }
    ending = {
        "id": result.id,
        "ok": result.ok,
        "verified": result.verified,
        "error": result.error,
        "output": _digest(result.output),
        "duration_ms": result.duration_ms,
    }
    _append(session, result.started_at, result.action, outgoing(facts) | {"decision": decision, "result": ending})


def write_note(session: Session, command: str, params: dict[str, str], decision: str) -> None:
    """Record what the person decided outside any call."""
    _append(session, timestamp(), command, {"params": outgoing(params), "decision": decision, "result": None})


def _append(session: Session, time: str, tool: str, facts: dict[str, Any]) -> None:
    who = {"door": session.door, "client": well_formed(session.client), "session": session.id}
    entry = {"version": 1, "time": time, **who, "profile": session.settings.profile, "tool": tool, **facts}
    # One write to a file opened for appending, so that lines from several processes never mix.
    file = os.open(session.settings.home / "audit.log", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    try:
        os.write(file, msgspec.json.encode(entry) + b"\n")
    finally:
        os.close(file)
