"""Judges an effect: denied, free to run, or a matter for the person."""

from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec import Struct

from protocol_launcher.core.config import Policy
from protocol_launcher.core.paths import PathRules
from protocol_launcher.core.tool import Effect, Risk, Scope


class Verdict(Struct):
    # Why the call may run unasked ("allowed" or "granted"), or None when the person must answer.
    decision: str | None
    # What the person may allow beyond this one call.
    scopes: list[Scope] = []
    reason: str = ""


def refuse_denied(effect: Effect, policy: Policy, paths: PathRules, workspace: Path) -> None:
    for spelling, writing in effect.spellings:
        paths.check_not_denied(spelling, writing)
    for path in effect.reads:
        paths.check_read(path)
    for path in effect.writes:
        paths.check_write(path)
    for path in effect.entries:
        paths.check_entry(path)
    if effect.command:
        from protocol_launcher.core import commands, shell

        script = shell.parse(effect.command)
        for target in commands.check_command(effect.command, script, effect.cwd or workspace, policy.denied_commands):
            paths.check_not_denied(target, writing=True)


def judge(
    name: str, effect: Effect, policy: Policy, paths: PathRules, grants: Callable[[], Iterable[Scope]], has_shell: bool
) -> Verdict:
    """Decide about an effect that is not denied. A caller who `has_shell` could do it without us."""
    scopes, each_time, words = effect.scopes, effect.each_time, None
    if effect.command and effect.is_shell:
        from protocol_launcher.core import commands, shell

        script = shell.parse(effect.command)
        if policy.denied_commands and not script.certain:
            return Verdict(None, reason="What it runs cannot be checked against denied_commands beforehand.")
        each_time |= commands.destroys(script)
        words = script.plain if effect.whole_command else None
    asks = policy.confirm == "all" or (policy.confirm == "high" and effect.risk is Risk.HIGH and not has_shell)
    if not asks:
        return Verdict("allowed")
    if words and any(map(paths.denial, commands.named_paths(words, effect.cwd or Path()))):
        return Verdict(None, reason="It names a denied path.")
    if words and policy.confirm != "all" and any(commands.starts_with(words, p) for p in policy.allow_commands):
        return Verdict("allowed")
    if each_time:
        return Verdict(None)
    held = list(grants())
    if words and any(grant.kind == "command" and commands.starts_with(words, grant.value) for grant in held):
        return Verdict("granted")
    if not scopes:
        changed = effect.writes + effect.entries
        if effect.command and effect.is_shell:
            scopes = [Scope("command", commands.grantable_prefix(words))] if words else []
        elif changed:
            scopes = list(dict.fromkeys(Scope("folder", str(path.parent)) for path in changed))
        else:
            scopes = [Scope("tool", name)]
    granted = scopes and all(any(_covers(grant, scope) for grant in held) for scope in scopes)
    return Verdict("granted" if granted else None, scopes)


def _covers(grant: Scope, scope: Scope) -> bool:
    if grant.kind == scope.kind == "folder":
        return Path(scope.value).is_relative_to(grant.value)
    return grant == scope
