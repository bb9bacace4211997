"""The commands that are not tool calls."""

import functools
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

import click

from protocol_launcher import __version__
from protocol_launcher.core.audit import write_note
from protocol_launcher.core.confirm import ANSWER_SECONDS
from protocol_launcher.core.errors import Denied, InvalidArguments, NotFound
from protocol_launcher.core.session import Answer, Question
from protocol_launcher.doors.prompt import ask_in_terminal, has_terminal
from protocol_launcher.doors.start import Options, open_session, run
from protocol_launcher.doors.tool_call import call_once


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="pl %(version)s")
def commands() -> None:
    """Protocol Launcher lets an agent operate this desktop.

    \b
    Run a tool:   pl NAME --param value [--json]
    Its flags:    pl NAME --help
    All tools:    pl list
    """


def _command(name: str) -> Callable[[Callable[..., Coroutine[Any, Any, int]]], click.Command]:
    """Make a command of `async def f(options, ...) -> exit status`."""

    def decorate(function: Callable[..., Coroutine[Any, Any, int]]) -> click.Command:
        @commands.command(name)
        @click.option("--profile", metavar="NAME", help="Use a profile from the config.")
        @click.option("--desktop", type=click.Choice(["private"]), help="Work on a desktop of its own, unseen.")
        @click.option("--workspace", metavar="DIR", help="Where relative paths start.")
        @functools.wraps(function)
        def command(profile: str | None, desktop: str | None, workspace: str | None, **own: Any) -> None:
            run(function(Options(profile, desktop, workspace), **own))

        return command

    return decorate


@_command("mcp")
@click.option("--stdio", is_flag=True, expose_value=False, help="Serve on standard input and output (the default).")
@click.option("--tools", default="default", metavar="SET", help="core, all, or groups such as file,process.")
async def serve_mcp(options: Options, tools: str) -> int:
    """Serve the tools to an MCP client."""
    from protocol_launcher.doors.mcp_server import serve

    async with open_session("mcp", options) as session:
        await serve(session, tools)
    return 0


@_command("list")
@click.argument("text", default="")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
async def list_tools(options: Options, text: str, as_json: bool) -> int:
    """List the tools, or those that mention TEXT."""
    return await call_once("pl_list_actions", {"filter": text}, options, as_json)


@_command("demo")
@click.option("--picture", type=click.Path(path_type=Path), help="Where to save the picture (default: pl-demo.png).")
async def demo(options: Options, picture: Path | None) -> int:
    """Show two jobs being done through MCP, on a private desktop."""
    from protocol_launcher.doors.demo import run_demo

    await run_demo(picture or Path(options.workspace or ".", "pl-demo.png"))
    return 0


@_command("approve")
@click.argument("pending", metavar="[ID]", required=False)
async def approve(options: Options, pending: str | None) -> int:
    """Answer the call that waits under ID, or each waiting call in turn."""
    async with open_session("cli", options) as session:
        if session.settings.parent:
            raise Denied("only the person can approve, and this pl was started from an agent's session")
        if not has_terminal():
            raise Denied("pl approve needs a terminal, so that a person answers it")
        waiting = [each for each in session.store.pending() if pending in (None, each.id)]
        if not waiting:
            raise NotFound(
                f"no call waits under {pending}: it was answered, or has expired" if pending else "no call waits"
            )
        for each in waiting:
            with session.store.asking(ANSWER_SECONDS):
                answer = await ask_in_terminal(Question(each.question, each.scopes))
            session.store.answer(each.id, answer)
            write_note(session, "approve", {"id": each.id}, answer)
            print("Refused." if answer is Answer.NO else "Approved. The agent can now repeat its call.")
    return 0


@_command("grants")
@click.option("--revoke", multiple=True, metavar="NUMBER", help="Take a grant back; `all` takes every one.")
async def grants(options: Options, revoke: tuple[str, ...]) -> int:
    """List what is always allowed, or take some of it back."""
    async with open_session("cli", options) as session:
        held = {str(number): (profile, scope) for number, profile, scope in session.store.grants()}
        if unknown := set(revoke) - {"all", *held}:
            raise InvalidArguments(f"there is no grant {unknown.pop()}; `pl grants` lists them")
        for number, (profile, scope) in held.items():
            if not revoke:
                print(f"{number}  {scope} (profile {profile})")
            elif number in revoke or "all" in revoke:
                session.store.revoke(int(number))
                write_note(session, "grants", {"revoke": str(scope), "profile": profile}, "revoked")
                print(f"revoked: {scope}")
        if not held:
            print("no grants")
    return 0
