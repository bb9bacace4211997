"""The clipboard's text."""

from protocol_launcher.core.errors import ExpectationFailed, NotFound
from protocol_launcher.core.params import Content, WritePath
from protocol_launcher.core.results import Outcome
from protocol_launcher.core.session import Session
from protocol_launcher.core.text import count
from protocol_launcher.core.tool import Risk, tool
from protocol_launcher.platforms import host
from protocol_launcher.tools.files.writing import save


async def _text() -> str:
    text = await host().clipboard().read()
    if text is None:
        raise NotFound("the clipboard holds no text")
    return text


@tool(Risk.HIGH, listed=False)
async def clipboard_read(session: Session) -> Outcome:
    """Read the clipboard's text."""
    text = await _text()
    return Outcome(text, {"text": text})


@tool(Risk.LOW, listed=False)
async def clipboard_write(session: Session, text: Content) -> Outcome:
    """Put text on the clipboard."""
    await host().clipboard().write(text)
    if await host().clipboard().read() != text:
        raise ExpectationFailed("the clipboard does not hold the text: another app has taken it over")
    return Outcome(f"the clipboard holds {count(len(text), 'character')}", {"characters": len(text)})


@tool(Risk.HIGH, listed=False)
async def clipboard_save(session: Session, target: WritePath, overwrite: bool = False) -> Outcome:
    """Save the clipboard's text to a file."""
    return await save(session, target, await _text(), overwrite)
