"""Hides the secrets that can be recognised, in everything that leaves a call."""

import os
import re
from functools import cache
from typing import Any

from protocol_launcher.core.text import well_formed

MASK = "[pl:masked]"

_NAME = r"(?:PASSWORD|PASSWD|PASSPHRASE|SECRET|TOKEN|(?:API|ACCESS|PRIVATE|SECRET)_?KEY)"
_SECRET_VARIABLE = rf"{_NAME}(?![A-Z])|(?:^|_)(?:KEY|PASS|CREDENTIALS?|AUTH|COOKIE|DSN|PAT)(?:_|$)|_PWD$"
_FLAG = r"--?(?:[a-z]+-)*(?:password|passwd|passphrase|secret|token|api[-_]?key|access-key|secret-key)"
# A value that is not a placeholder, a variable or code.
_LITERAL = r"(?![$<{%*])[^\s\"'`;&|()\[\],]++(?![(\[])"

# Each rule: a cheap sign that it may apply, and a pattern whose last group is the secret.
_Rule = tuple[tuple[str, ...], str]
_ANYWHERE: tuple[_Rule, ...] = (
    (("PRIVATE KEY",), r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----\s*([A-Za-z0-9+/=\s\\]{32,})"),
    (("sk-", "sk_live_"), r"(?<![\w-])(sk(?:-|_live_)(?=[\w-]*\d)[\w-]{20,})"),
    (("ghp_", "gho_", "ghs_", "ghu_", "github_pat_"), r"\b((?:gh[posu]|github_pat)_\w{30,})"),
    (("glpat-", "xox", "AIza"), r"\b((?:glpat-|xox[abprs]-|AIza)[\w-]{20,})"),
    (("AKIA", "ASIA"), r"\b(A[KS]IA[A-Z0-9]{16})\b"),
    (("eyJ",), r"(?<![\w-])(eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,})"),
    (("Bearer ", "Basic "), r"(?:Bearer|Authorization: Basic) (?=[\w.~+/-]*[\d=])([\w.~+/=-]{8,})"),
    (("://",), r"://[^\s/:@]*+:(?![$<{%])([^\s/@]++)@"),
    (("PASS", "SECRET", "TOKEN", "KEY"), rf"{_NAME}=[\"']?({_LITERAL})"),
    (("-pass", "-secret", "-token", "key="), rf"(?<![\w-]){_FLAG}=[\"']?({_LITERAL})"),
)
# In prose and source code these would hide ordinary words, so they apply to command lines alone.
_IN_COMMANDS: tuple[_Rule, ...] = (
    (("-",), rf"(?<![\w-]){_FLAG}[ =](?!-)('[^']*'|\"[^\"$]*\"|{_LITERAL})"),
    (("=",), rf"(?i){_NAME}=('[^']*'|\"[^\"$]*\"|{_LITERAL})"),
    (("mysql", "mariadb", "sshpass"), r"\b(?:(?:mysql|mariadb)\w*\b.*? -p|sshpass -p ?)(\S+)"),
    (("curl",), r"\bcurl\b.*? (?:-u|--user) [\"']?[^\s:]+:([^\s\"']+)"),
)


def is_secret_variable(name: str, value: str) -> bool:
    # SSH_AUTH_SOCK and its like only say where a secret is.
    return bool(value and re.search(_SECRET_VARIABLE, name.upper())) and not (
        os.path.isabs(value) and os.path.exists(value)
    )


@cache
def _known_secrets() -> list[str]:
    # A short value or a plain word ("postgres") would be hidden in every text that happens to hold it.
    values = {
        value
        for name, value in os.environ.items()
        if len(value) >= (16 if value.isalpha() else 8) and is_secret_variable(name, value)
    }
    return sorted(values, key=len, reverse=True)


def _hide(found: re.Match[str]) -> str:
    return found.string[found.start() : found.start(1)] + MASK + found.string[found.end(1) : found.end()]


def _apply(rules: tuple[_Rule, ...], text: str) -> str:
    for signs, pattern in rules:
        for sign in signs:
            if sign in text:
                text = re.sub(pattern, _hide, text)
                break
    return text


def mask(text: str) -> str:
    for secret in _known_secrets():
        text = text.replace(secret, MASK)
    return _apply(_ANYWHERE, text)


def mask_command(text: str) -> str:
    return mask(_apply(_IN_COMMANDS, text))


def outgoing(value: Any) -> Any:
    """A copy of JSON-like data with every string well formed and masked."""
    strings: list[str] = []
    _collect(value, strings)
    whole = "\n".join(strings)
    # One pass over all the text is far cheaper than one for each string, and usually finds nothing.
    return value if mask(well_formed(whole)) == whole else _cleaned(value)


def _collect(value: Any, strings: list[str]) -> None:
    if isinstance(value, dict):
        strings.extend(value)
        value = value.values()
    elif not isinstance(value, list | tuple):
        value = (value,)
    for item in value:
        if isinstance(item, str):
            strings.append(item)
        elif isinstance(item, dict | list | tuple):
            _collect(item, strings)


def _cleaned(value: Any) -> Any:
    if isinstance(value, str):
        return mask(well_formed(value))
    if isinstance(value, dict):
        return {well_formed(key): _cleaned(item) for key, item in value.items()}
    return [_cleaned(item) for item in value] if isinstance(value, list | tuple) else value
