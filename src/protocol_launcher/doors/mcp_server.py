"""The MCP door: lists the tools, and serves calls over stdio."""

import asyncio
import gc
import os
from typing import Any

import mcp_types as types
from mcp.server import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from protocol_launcher import __version__
from protocol_launcher.core.errors import InvalidArguments
from protocol_launcher.core.registry import Registry
from protocol_launcher.core.results import REPLY_BYTES, Result
from protocol_launcher.core.session import Session
from protocol_launcher.core.tool import Risk, Tool
from protocol_launcher.doors.mcp_exchange import Exchange
from protocol_launcher.platforms import host

_INSTRUCTIONS = (
    "Operates this desktop. Each reply says what really happened, so there is no need to look again; "
    "report only what replies say. Put steps that you already know into one pl_run_steps call."
)
# For clients that share few places among all their servers. pl_run_action reaches the rest.
_CORE = ("open_app", "window_list", "ui_snapshot", "ui_click", "ui_type", "ui_press")


def listed_tools(registry: Registry, chosen: str) -> list[Tool]:
    sets = {name.strip() for name in chosen.split(",")}
    known = ["default", "core", "all", *registry.groups]
    if unknown := sets - set(known):
        raise InvalidArguments(f"--tools: there is no set {unknown.pop()!r}; choose from {', '.join(known)}")
    return [
        tool
        for tool in registry.all()
        if not sets.isdisjoint({"all", tool.name.partition("_")[0]})
        or tool.name.startswith("pl_")
        or ("default" in sets and tool.listed)
        or ("core" in sets and tool.name in _CORE)
    ]


def _definition(tool: Tool) -> types.Tool:
    # A hint that is left out means the worst: that the tool may destroy something.
    hints = None
    if tool.risk is Risk.READ:
        hints = types.ToolAnnotations(read_only_hint=True)
    elif tool.risk is Risk.LOW and not tool.assessor:
        hints = types.ToolAnnotations(destructive_hint=False)
    return types.Tool(name=tool.name, description=tool.description, input_schema=tool.schema(), annotations=hints)


def _text_result(text: str, is_error: bool) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=is_error)


class _Door:
    def __init__(self, session: Session, chosen: str) -> None:
        self._session = session
        self._tools = [_definition(tool) for tool in listed_tools(session.registry, chosen)]
        # Calls that have handed the client a question, and go on when it comes back with the answer.
        self._suspended: dict[str, Exchange] = {}
        self._running: set[asyncio.Task[Result]] = set()
        self._told_problem: str | None = None

    async def list_tools(self, context: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=self._tools)

    async def call_tool(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        if client := context.session.client_params:
            self._session.client = client.client_info.name[:80]
        exchange = self._take_suspended(params)
        if exchange is None and params.request_state:
            return _text_result(
                "declined: that question has expired or was about another call; make the call again", True
            )
        if exchange is None:
            exchange = Exchange(self._session, params.name, params.arguments or {})
            self._running.add(exchange.task)
            exchange.task.add_done_callback(self._running.discard)
        elif params.request_state:
            exchange.answer(params.input_responses)
        outcome = await exchange.advance(context)
        if isinstance(outcome, Result):
            return _text_result(self._reply(outcome, params), not outcome.ok)
        state = os.urandom(16).hex()
        self._suspended[state] = exchange
        return types.InputRequiredResult(input_requests=outcome, request_state=state)

    def _take_suspended(self, params: types.CallToolRequestParams) -> Exchange | None:
        """The call that this request continues. A plain retry joins it too, so no step runs twice."""
        self._suspended = {state: exchange for state, exchange in self._suspended.items() if not exchange.task.done()}
        for state, exchange in self._suspended.items():
            if params.request_state in (None, state) and (exchange.name, exchange.given) == (
                params.name,
                params.arguments or {},
            ):
                return self._suspended.pop(state)
        return None

    def _reply(self, result: Result, params: types.CallToolRequestParams) -> str:
        session, given = self._session, params.arguments or {}
        problem, note = session.settings.problem, ""
        if problem and problem != self._told_problem:
            note = f"\n[{problem[:500]}]"
        self._told_problem = problem
        tool = session.registry.get(result.action)
        inner = given.get("params")
        limit = tool.reply_limit(inner if isinstance(inner, dict) else given) if tool else REPLY_BYTES
        return result.reply(limit - len(note.encode())) + note

    async def close(self) -> None:
        for task in self._running:
            if not task.cancelling():
                task.cancel()
        if self._running:
            await asyncio.wait(self._running, timeout=1)


async def serve(session: Session, chosen: str) -> None:
    door = _Door(session, chosen)
    server = Server(
        "protocol-launcher",
        version=__version__,
        instructions=_INSTRUCTIONS,
        on_list_tools=door.list_tools,
        on_call_tool=door.call_tool,
    )
    # The SDK's only default middleware is for telemetry.
    server.middleware.clear()
    gc.freeze()
    gc.enable()

    async def run() -> None:
        # The SDK's own streams cross to a thread three times a call, which doubles the time of a quick one.
        wire: Any = await host().take_standard_streams()
        async with stdio_server(wire, wire) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    try:
        # Shielded because the SDK's read of stdin cannot be cancelled, and a signal must not wait for it.
        await asyncio.shield(asyncio.create_task(run()))
    finally:
        await door.close()
