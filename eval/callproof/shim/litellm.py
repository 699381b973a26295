"""A LiteLLM proxy callback that turns leaked markup into `tool_calls`. In the proxy's config:

litellm_settings:
  callbacks: callproof.shim.litellm.callback
"""

import secrets
import string
from collections.abc import AsyncIterable, AsyncIterator, Iterator, Mapping
from typing import Any

from callproof.shim._json import dump
from callproof.shim._records import Call
from callproof.shim._recover import recover
from callproof.shim._stream import Stream

try:
    from litellm.integrations.custom_logger import CustomLogger
    from litellm.types.utils import (
        ChatCompletionMessageToolCall,
        Delta,
        ModelResponse,
        ModelResponseStream,
        StreamingChoices,
    )
except ModuleNotFoundError as error:
    error.add_note("The LiteLLM callback needs callproof's `litellm` extra.")
    raise

__all__ = ["callback"]

_CUT_OFF = ("length", "content_filter")
_ID_LENGTH = 9  # Mistral's chat template refuses any other when the call is sent back


class _Callback(CustomLogger):  # type: ignore[misc]
    # LiteLLM skips a streaming hook that is inherited, so both are defined here.

    async def async_post_call_success_hook(
        self, data: Mapping[str, Any], user_api_key_dict: Any, response: Any
    ) -> Any:
        if _may_call(data) and isinstance(response, ModelResponse) and not data.get("stream"):
            for choice in response.choices:
                _recover_choice(choice, data["tools"])
        return response

    async def async_post_call_streaming_iterator_hook(
        self, user_api_key_dict: Any, response: AsyncIterable[Any], request_data: Mapping[str, Any]
    ) -> AsyncIterator[Any]:
        rewriter = _Rewriter(request_data["tools"]) if _may_call(request_data) else None
        failure = None
        try:
            async for chunk in response:
                if rewriter and isinstance(chunk, ModelResponseStream):
                    for rewritten in rewriter.rewrite(chunk):
                        yield rewritten
                else:
                    yield chunk
        except Exception as error:
            failure = error  # raised once the client has the text that was held back
        for held in rewriter.unfinished() if rewriter else ():
            yield held
        if failure:
            raise failure


class _Rewriter:
    """Rewrites one response's chunks, with a `Stream` for each choice until that choice is over."""

    def __init__(self, tools: Any) -> None:
        self._tools = tools
        self._streams: dict[int, Stream | None] = {}
        self._latest: Any = None

    def rewrite(self, chunk: Any) -> Iterator[Any]:
        self._latest = chunk
        choices = []
        for choice in chunk.choices:
            if choice.index not in self._streams:
                self._streams[choice.index] = Stream(self._tools)
            stream, delta = self._streams[choice.index], choice.delta
            if stream is None:
                choices.append(choice)
                continue
            text = stream.feed(delta.content) if delta.content else ""
            calls: list[Call] = []
            if _has_calls(delta) or choice.finish_reason:
                self._streams[choice.index] = None
                if _has_calls(delta) or choice.finish_reason in _CUT_OFF:
                    text += stream.abandon()
                else:
                    rest, calls = stream.finish()
                    text += rest
                if text or calls:
                    yield self._added(choice.index, text, calls)
                text = ""
            choices.append(_changed(choice, text, bool(calls)))
        # LiteLLM keeps the chunks for its logs and its cache, so they are copied, not changed.
        yield chunk.model_copy(update={"choices": choices})

    def unfinished(self) -> Iterator[Any]:
        for index, stream in self._streams.items():
            if stream and (text := stream.abandon()):
                yield self._added(index, text, [])

    def _added(self, index: int, text: str, calls: list[Call]) -> Any:
        indexed = [{"index": n, **_tool_call(call)} for n, call in enumerate(calls)]
        delta = Delta(content=text or None, tool_calls=indexed or None)
        return ModelResponseStream(
            id=self._latest.id,
            created=self._latest.created,
            model=self._latest.model,
            choices=[StreamingChoices(index=index, delta=delta)],
        )


def _may_call(request: Mapping[str, Any]) -> bool:
    tools = request.get("tools")
    return isinstance(tools, list) and bool(tools) and request.get("tool_choice") != "none"


def _has_calls(message: Any) -> bool:
    return bool(getattr(message, "tool_calls", None) or getattr(message, "function_call", None))


def _recover_choice(choice: Any, tools: Any) -> None:
    message = choice.message
    if choice.finish_reason in _CUT_OFF or _has_calls(message):
        return
    if isinstance(message.content, str) and (found := recover(message.content, tools)).calls:
        message.content = found.content or None
        message.tool_calls = [ChatCompletionMessageToolCall(**_tool_call(c)) for c in found.calls]
        choice.finish_reason = "tool_calls"


def _changed(choice: Any, text: str, called: bool) -> Any:
    update: dict[str, Any] = {"finish_reason": "tool_calls"} if called else {}
    if choice.delta.content and choice.delta.content != text:
        update["delta"] = choice.delta.model_copy(update={"content": text})
    return choice.model_copy(update=update) if update else choice


def _tool_call(call: Call) -> dict[str, Any]:
    alphabet = string.ascii_letters + string.digits
    return {
        "id": "".join(secrets.choice(alphabet) for _ in range(_ID_LENGTH)),
        "type": "function",
        "function": {"name": _encodable(call.name), "arguments": _encodable(dump(call.arguments))},
    }


def _encodable(text: str) -> str:
    """A lone surrogate has no UTF-8, so it goes back to being the JSON escape that it was."""
    return text.encode("utf-8", "backslashreplace").decode()


callback = _Callback()
