"""Tools about tools: listing them, running them by name or in a row, and reading results."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from protocol_launcher.core.call import call, prepare
from protocol_launcher.core.confirm import Batch, describe, fingerprint
from protocol_launcher.core.errors import (
    Declined,
    InvalidArguments,
    NeedsConfirmation,
    NotFound,
    ToolError,
    did_you_mean,
    error_class,
)
from protocol_launcher.core.params import ReplySize, Use
from protocol_launcher.core.results import REPLY_BYTES, Outcome, Result, first_bytes
from protocol_launcher.core.session import Session, current_request
from protocol_launcher.core.tool import Risk, Tool, tool


class Step(Struct, forbid_unknown_fields=True):
    action: str
    params: dict[str, Any] = {}
    on_error: Literal["abort", "continue"] = "abort"


@tool(Risk.READ)
async def pl_list_actions(session: Session, filter: str = "") -> Outcome:
    """List every tool and action with its parameters, also those not in this list."""
    tools = session.registry.all()
    wanted = filter.casefold().replace(".", "_")
    found = [each for each in tools if wanted in each.name]
    found = found or [each for each in tools if wanted in each.description.casefold()]
    lines = [f"{each.signature}\n  {each.description}" for each in found]
    nothing = f"nothing matches {filter!r}.{did_you_mean(filter, (each.name for each in tools))}"
    actions = [
        {"name": each.name, "risk": each.risk.value, "description": each.description, "parameters": each.schema()}
        for each in found
    ]
    return Outcome("\n".join(lines) or nothing, {"actions": actions})


@tool(Risk.DELEGATED)
async def pl_run_action(
    session: Session, action: str, params: Annotated[dict[str, Any] | None, Use.NESTED] = None
) -> Result:
    """Run any tool or action by name. Not in this list: file_move, file_delete, file_zip, terminal_close,
    open_file, clipboard_read, clipboard_write, clipboard_save."""
    if session.registry.get(action) is pl_run_action:
        raise InvalidArguments("action: name the tool to run, not pl_run_action itself")
    return await call(session, action, params or {})


def _checked(session: Session, steps: list[Step]) -> list[str]:
    """Each step as the person would see it. Every mistake is found before the first step runs."""
    shown, problems = [], []
    for number, step in enumerate(steps, 1):
        try:
            target: Tool = session.registry.find(step.action)
            if target.risk is Risk.DELEGATED:
                raise InvalidArguments(f"name the tool itself as the action, not {target.name}")
            shown.append(describe(target, prepare(session, target, step.params)[0]))
        except ToolError as error:
            problems.append(f"step {number}: {error.message}")
    if problems:
        raise InvalidArguments("no step was run.\n" + "\n".join(problems))
    return shown


@tool(Risk.DELEGATED)
async def pl_run_steps(
    session: Session, steps: Annotated[list[Step], Use.NESTED, Meta(min_length=1, max_length=100)]
) -> Outcome:
    """Run several tools in order in one call, stopping at the first failure. Prefer this when you know
    the steps: ui_* steps wait for their targets and follow dialogs."""
    shown = _checked(session, steps)
    batch = Batch(fingerprint(session, session.client, msgspec.to_builtins(steps)))
    results = session.store.resume(batch.key)
    lines = [f"{number}. (in the earlier call) {result.text}" for number, result in enumerate(results, 1)]
    for number, step in list(enumerate(steps, 1))[len(results) :]:
        batch.upcoming = shown[number:]
        with current_request.get().doing(f"step {number} of {len(steps)}: {step.action}"):
            result = await call(session, step.action, step.params, batch)
        results.append(result)
        lines.append(f"{number}. {result.text}")
        if result.error is None:
            continue
        unanswered = result.error.code in (NeedsConfirmation.code, Declined.code)
        if unanswered:
            session.store.pause(batch.key, results[:-1])
        if unanswered or step.on_error == "abort":
            rest = f"; the {len(steps) - number} after it did not run" if number < len(steps) else ""
            message = f"step {number} ({result.action}) stopped the run{rest}."
            raise error_class(result.error.code)(message, "\n".join(lines), {"steps": msgspec.to_builtins(results)})
    doubtful = [str(number) for number, result in enumerate(results, 1) if not result.verified]
    lines += [f"(step {', '.join(doubtful)}: not verified)"] if doubtful else []
    return Outcome("\n".join(lines), {"steps": msgspec.to_builtins(results)}, not doubtful)


@tool(Risk.READ)
async def pl_read_result(
    session: Session,
    id: Annotated[str | None, Meta(description="default: the latest")] = None,
    offset: Annotated[int, Meta(ge=0)] = 0,
    limit: ReplySize = REPLY_BYTES,
) -> Outcome:
    """Read on in a reply that was cut."""
    result = session.store.result(id and f"r{id.removeprefix('r')}", session.id, session.settings.profile)
    if result is None:
        raise NotFound(f"this session has no result {id}" if id else "this session has no result yet")
    text = result.text
    if offset > len(text):
        raise InvalidArguments(f"offset: {result.id} has only {len(text)} characters")
    page = first_bytes(text[offset:], limit - 100)
    end = offset + len(page)
    more = (
        f"\n[{len(text) - end} characters more: pl_read_result id={result.id} offset={end}]" if end < len(text) else ""
    )
    facts = {"id": result.id, "action": result.action, "ok": result.ok, "next_offset": end, "has_more": bool(more)}
    return Outcome(page + more, facts)
