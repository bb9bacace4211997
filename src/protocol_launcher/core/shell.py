"""Reads shell text far enough to tell which programs it runs."""

import os
import re
import shlex
from functools import cache, lru_cache
from typing import Any

from msgspec import Struct

SHELLS = frozenset({"sh", "bash", "dash", "zsh", "ksh", "fish", "csh", "tcsh", "ash"})
# Programs that run one of their arguments.
WRAPPERS = frozenset(
    {"sudo", "doas", "pkexec", "env", "nohup", "setsid", "timeout", "time", "nice", "ionice", "stdbuf"}
    | {"command", "builtin", "exec", "xargs", "busybox", "chroot", "flock", "strace", "taskset", "unshare"}
)
# Programs that read an argument as shell text.
_EVALUATORS = frozenset({"eval", "su", "watch", "script", "trap"})
_DEEPEST = 8
_MOST_WRAPPED_WORDS = 24


class Script(Struct):
    """`commands` holds every reading that may run, so it can list more than a shell would run."""

    commands: list[list[str]] = []
    redirects: list[str] = []
    # The words, when the text is one command with no operator, expansion or assignment.
    plain: list[str] | None = None
    # False when some program's name is decided only as the text runs.
    certain: bool = True


@cache
def _parser() -> Any:
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))


@lru_cache(maxsize=8)
def parse(text: str) -> Script:
    script = Script()
    top = _read(text, script, 0)
    if script.certain and [node.type for node in top] == ["command"]:
        words = [_word(node) for node in top[0].children]
        if all(fixed for _, fixed in words):
            script.plain = [word for word, _ in words]
    return script


def _read(text: str, script: Script, depth: int) -> list[Any]:
    # The shell joins continued lines even inside a word; the grammar does not.
    joined = re.sub(r"(?<=\w)\\\n(?=\w)", "", text)
    root = _parser().parse(joined.encode(errors="replace")).root_node
    if root.has_error or depth > _DEEPEST or re.search(r"[\x00-\x08\x0b-\x1f\x7f]", text):
        script.certain = False
    pending = [root] if depth <= _DEEPEST else []
    while pending:
        node = pending.pop()
        pending += reversed(node.named_children)
        if node.type == "command" and (name := node.child_by_field_name("name")):
            _add([_word(part) for part in (name, *node.children_by_field_name("argument"))], script, depth)
        elif node.type == "file_redirect" and b">" in node.text:
            script.redirects += [_word(part)[0] for part in node.children_by_field_name("destination")]
    return list(root.children)


def _add(words: list[tuple[str, bool]], script: Script, depth: int) -> None:
    texts = [word for word, _ in words]
    starts = [0]
    if os.path.basename(texts[0]) in WRAPPERS:
        # Which word is the program depends on each wrapper's options, so any of them may be.
        starts += [at for at in range(1, min(len(texts), _MOST_WRAPPED_WORDS)) if texts[at][:1] != "-"]
    starts += [at + 1 for at, word in enumerate(texts[:-1]) if word in ("-exec", "-execdir", "-ok")]
    for start in starts:
        command = texts[start:]
        script.commands.append(command)
        program = os.path.basename(command[0])
        inline = program in SHELLS and any(re.fullmatch(r"-\w*c\w*", word) for word in command[1:])
        operands = [word for word in command[1:] if not word.startswith("-")]
        reads_input = program in SHELLS and not operands and "--version" not in command
        if not words[start][1] or reads_input:
            script.certain = False
        if inline or program in _EVALUATORS:
            for inner in [" ".join(operands)] if program in ("eval", "watch") else operands:
                _read(inner, script, depth + 1)


def _word(node: Any) -> tuple[str, bool]:
    """A word without its quoting, and whether the shell passes it on just so."""
    text = node.text.decode(errors="replace")
    fixed = True
    pending = [node]
    while pending:
        part = pending.pop()
        pending += part.named_children
        if part.type not in (
            "command_name",
            "concatenation",
            "word",
            "number",
            "string",
            "string_content",
            "raw_string",
        ) or (part.type == "word" and part.text != b"{}" and re.search(rb"(?<!\\)[*?\[{]", part.text)):
            fixed = False
    try:
        return " ".join(shlex.split(text)), fixed
    except ValueError:
        return text, False
