"""Puts a call before the person, and remembers what they allowed."""

import asyncio
import hashlib
import json
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from protocol_launcher.core.errors import Declined, Denied, NeedsConfirmation
from protocol_launcher.core.params import Use
from protocol_launcher.core.policy import judge
from protocol_launcher.core.session import Answer, Question, Session, current_request
from protocol_launcher.core.text import visible
from protocol_launcher.core.tool import Effect, Tool

ANSWER_SECONDS = 300
_SHOWN_CONTENT = 2000


class Batch(Struct):
    """A run of steps, which one answer can cover."""

    key: str
    # The steps after the current one, as the person would see them.
    upcoming: list[str] = []
    approved: bool = False


def fingerprint(session: Session, *parts: object) -> str:
    exact = json.dumps([session.settings.profile, str(session.workspace), parts], default=repr, sort_keys=True)
    return hashlib.sha256(exact.encode()).hexdigest()


def describe(tool: Tool, arguments: Mapping[str, Any], password: bool = False) -> str:
    """A call as the person sees it. Only file content is ever shortened."""
    lines = [tool.name]
    for name, value in arguments.items():
        use = tool.params[name].use
        shown = json.dumps(value, ensure_ascii=False) if isinstance(value, bool | list) else str(value)
        if use is Use.TYPED and password:
            shown = "(a password)"
        elif use is Use.CONTENT and len(shown) > _SHOWN_CONTENT:
            shown = f"{shown[:_SHOWN_CONTENT]}… ({len(shown)} characters in all)"
        # The bar keeps a value's own lines from passing for other parameters.
        lines.append(f"  {name}: " + visible(shown).replace("\n", "\n    | "))
    return "\n".join(lines)


async def confirm(session: Session, tool: Tool, arguments: dict[str, Any], effect: Effect, batch: Batch | None) -> str:
    """Return how the call came to be allowed, or raise how it was refused."""
    verdict = judge(tool.name, effect, session.settings.policy, session.paths, session.grants, session.door == "cli")
    if verdict.decision:
        return verdict.decision
    # A button that destroys something shows only as its step runs, so the earlier answer cannot cover it.
    if current_request.get().approved or (batch and batch.approved and not (effect.each_time and tool.sends_input)):
        return "approved"
    parts = [describe(tool, arguments, effect.typed == "password"), visible(effect.detail), verdict.reason]
    if batch and batch.upcoming and not batch.approved:
        parts += ["and then:", *batch.upcoming]
    body = "\n".join(filter(None, parts))
    key = fingerprint(session, body, arguments, batch and batch.key)
    await _obtain(session, Question(f"{visible(session.client)} asks to run {body}", verdict.scopes), key)
    if batch:
        batch.approved = True
    return "approved"


async def _obtain(session: Session, question: Question, key: str) -> None:
    store, profile = session.store, session.settings.profile
    left = store.take_answer(key)
    if left == Answer.NO:
        raise Declined("the person said no with `pl approve`. Do not try it another way.")
    answer = Answer(left) if left else await _ask(session, question)
    if answer in (None, Answer.NO):
        pending = store.add_pending(key, profile, question.text, question.scopes)
        how = f"run `pl approve {pending}` in a terminal of their own; then repeat this exact call."
        if answer is None:
            raise NeedsConfirmation(
                f"this call needs the person's consent. Ask them to {how}", data={"pending": pending}
            )
        raise Declined(
            f"the answer was no, so it did not run. If the person never saw the question, they can {how} "
            "With `policy.ask: dialog` in the config they get a dialog instead.",
            data={"pending": pending},
        )
    store.drop_pending(key)
    if answer not in question.choices:
        return  # a yes for longer than was offered counts for this call alone
    if answer is Answer.SESSION:
        session.granted.update(question.scopes)
    elif answer is Answer.ALWAYS:
        for scope in question.scopes:
            store.grant(profile, scope)


async def _ask(session: Session, question: Question) -> Answer | None:
    way, request = session.settings.policy.ask, current_request.get()
    askers = [request.ask if way != "dialog" else None, session.machine.ask if way != "client" else None]
    with request.doing("waiting for the person to answer"), session.store.asking(ANSWER_SECONDS + 30):
        # Input that is already on its way must not land on the question.
        async with session.input_lock:
            pass
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                for asker in filter(None, askers):
                    if answer := await asker(question):
                        return answer
        except TimeoutError:
            pass
    return None


def refuse_input_beside_a_question(session: Session) -> None:
    if any(map(session.machine.is_running, session.store.askers())):
        raise Denied("a question is waiting for the person, and no input is sent until they have answered it")
