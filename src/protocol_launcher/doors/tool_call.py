"""One tool call from the command line. Its flags come from the tool, and the call path checks their values."""

import gc
import sys
from typing import Any, NoReturn

import msgspec

from protocol_launcher.core.call import call
from protocol_launcher.core.errors import Denied, InvalidArguments, ToolError, exit_status
from protocol_launcher.core.params import YES_NO
from protocol_launcher.core.results import Failure, Result
from protocol_launcher.core.session import Request, current_request
from protocol_launcher.core.text import timestamp, visible, well_formed
from protocol_launcher.core.tool import Tool
from protocol_launcher.doors.prompt import ask_in_terminal, has_terminal
from protocol_launcher.doors.start import Options, open_session, run
from protocol_launcher.tools import built_in_registry

_SWITCHES = ("json", "yes", "help")


def parse_flags(words: list[str], tool: Tool | None) -> dict[str, Any]:
    """`--name value`, `--name=value`, `--switch` and `--no-switch`. A repeated flag makes a list."""
    params = tool.params if tool else {}
    switches = {name for name, param in params.items() if param.kind is bool}
    given: dict[str, list[str]] = {}
    words = words[::-1]
    while words:
        word = "--help" if words[-1] == "-h" and words.pop() else words.pop()
        flag, has_value, value = word.partition("=")
        name = flag.removeprefix("--").replace("-", "_")
        following = words[-1] if words else None
        if not word.startswith("--"):
            usage = f"\nCall it as {tool.signature}" if tool else ""
            raise InvalidArguments(f"{word!r} needs a flag before it, as in --name value.{usage}")
        if has_value:
            pass
        elif name.startswith("no_") and name[3:] in switches:
            name, value = name[3:], "false"
        elif name in switches or name in _SWITCHES:
            value = words.pop() if following and following.lower() in YES_NO else "true"
        elif following is not None and (name in params or not following.startswith("--")):
            value = words.pop()
        elif name in params or name in Options.__struct_fields__:
            raise InvalidArguments(f"{flag} needs a value")
        given.setdefault(name, []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in given.items()}


def _help(tool: Tool) -> str:
    lines = [f"Usage: pl {tool.name} [--name value ...]", "", tool.description, ""]
    for param in tool.params.values():
        lines.append(f"  --{param.signature()}" + (f"  ({param.meta.description})" if param.meta.description else ""))
    return "\n".join(
        [*lines, "", "* is required. Also: --json, --yes, --profile NAME, --desktop private, --workspace DIR"]
    )


def print_result(result: Result, as_json: bool) -> None:
    if as_json:
        sys.stdout.buffer.write(msgspec.json.encode(result) + b"\n")
        return
    stream = sys.stdout if result.ok else sys.stderr
    text = result.text.removesuffix("\n")
    # A file or a window title must not be able to command the person's terminal.
    print(visible(text.replace("\r\n", "\n")) if stream.isatty() else text, file=stream)


async def call_once(name: str, given: dict[str, Any], options: Options, as_json: bool, yes: bool = False) -> int:
    async with open_session("cli", options) as session:
        beneath_agent = session.settings.parent is not None
        if yes and beneath_agent:
            raise Denied("--yes is for the person, and this pl was started from an agent's session")
        # Beneath a session, the terminal is one that the agent types into.
        ask = ask_in_terminal if has_terminal() and not beneath_agent else None
        current_request.set(Request(ask=ask, approved=yes))
        gc.freeze()
        gc.enable()
        result = await call(session, name, given)
        print_result(result, as_json)
        if result.data.get("running") and result.action == "process_run":
            print("The command ends with this pl; process_start leaves one running.", file=sys.stderr)
    return result.exit_status


async def _run_tool(name: str, words: list[str]) -> int:
    registry = built_in_registry()
    given = parse_flags(words, registry.get(name))
    switches = {switch: given.pop(switch, "no") for switch in _SWITCHES}
    shared = {field: given.pop(field) for field in Options.__struct_fields__ if field in given}
    if repeated := [flag for flag, value in (switches | shared).items() if isinstance(value, list)]:
        raise InvalidArguments(f"--{repeated[0]} is given twice")
    as_json, yes, wants_help = (YES_NO.get(value.lower(), False) for value in switches.values())
    if wants_help:
        print(_help(registry.find(name)))
        return 0
    return await call_once(name, given, Options(**shared), as_json, yes)


def run_tool(name: str, words: list[str]) -> NoReturn:
    async def work() -> int:
        try:
            return await _run_tool(name, words)
        except ToolError as error:
            if "--json" not in words:
                raise
            # It failed before it became a call, so it has no id; a script still gets the usual shape.
            failure = Failure(error.code, well_formed(error.message))
            print_result(Result("", well_formed(name), False, False, "", {}, failure, timestamp(), 0), as_json=True)
            return exit_status(error.code)

    run(work())
