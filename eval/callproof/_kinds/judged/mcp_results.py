"""What comes back from an MCP server: an answer for the model, or a failure."""

from callproof import errors
from callproof._json_data import Object, dumps
from callproof._model.messages import Answer
from callproof._wire.failures import Failure

MAX_RESULT = 100_000


class ServerFailure(Failure):
    """A server that did not start, died or hung."""

    cause = "mcp_error"

    def __init__(self, message: str) -> None:
        super().__init__(errors.CONNECTION_FAILED, message)


def answer_of(result: Object) -> Answer:
    """A tool's result as the text that a chat message can carry. Omissions are spelled out."""
    parts = [_text_of(block) for block in result["content"]]
    structured = result.get("structured_content")
    if structured is not None and not any(block.get("text") for block in result["content"]):
        parts.append(dumps(structured))
    text = "\n".join(parts)
    if len(text) > MAX_RESULT:
        text = f"{text[:MAX_RESULT]}\n[{len(text) - MAX_RESULT:,} more characters, not shown]"
    return Answer.error(text) if result.get("is_error") else Answer(text)


def _text_of(block: Object) -> str:
    if block["type"] == "resource_link":
        return f"[link to the resource {block['uri']}: {block['name']}]"
    inner = block.get("resource") or block
    if isinstance(inner.get("text"), str):
        return str(inner["text"])
    size = len((inner.get("data") or inner.get("blob") or "").rstrip("=")) * 3 // 4
    details = filter(None, (inner.get("uri"), inner.get("mime_type"), f"{size:,} bytes"))
    return f"[{block['type']}: {', '.join(details)}, not shown]"
