"""A LiteLLM proxy callback that turns leaked markup into `tool_calls`. In the proxy's config:

litellm_settings:
  callbacks: callproof.shim.litellm.callback
"""

import secrets
import string
from collections.abc import AsyncIterable, AsyncIterator, Mapping
from typing import Any

from callproof.shim._json_calls import dump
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
        # Of several streamed choices, LiteLLM reports only the first to finish, and as choice 0.
        # A complete choice could not be told from one that is cut off.
        single = request_data.get("n") in (None, 1)
        stream = Stream(request_data["tools"]) if single and _may_call(request_data) else None
        latest = failure = None
        try:
            async for chunk in response:
                if not (stream and isinstance(chunk, ModelResponseStream) and chunk.choices):
                    yield chunk
                    continue
                latest, choice = chunk, chunk.choices[0]
                text = stream.feed(choice.delta.content or "")
                if not choice.finish_reason and not _has_calls(choice.delta):
                    yield _changed(chunk, text, choice.finish_reason)
                    continue
                if _has_calls(choice.delta) or choice.finish_reason in _CUT_OFF:
                    rest, calls = stream.abandon(), list[Call]()
                else:
                    rest, calls = stream.finish()
                stream = None
                if text or rest or calls:
                    yield _added(chunk, text + rest, calls)
                yield _changed(chunk, "", "tool_calls" if calls else choice.finish_reason)
        except Exception as error:
            failure = error  # raised once the client has the text that was held back
        if stream and (rest := stream.abandon()):
            yield _added(latest, rest, [])
        if failure:
            raise failure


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


def _changed(chunk: Any, text: str, finish_reason: str | None) -> Any:
    """A copy, since LiteLLM keeps the chunks themselves for its logs and its cache."""
    choice = chunk.choices[0]
    delta = choice.delta.model_copy(update={"content": text} if choice.delta.content else {})
    changed = choice.model_copy(update={"delta": delta, "finish_reason": finish_reason})
    return chunk.model_copy(update={"choices": [changed]})


def _added(beside: Any, text: str, calls: list[Call]) -> Any:
    indexed = [{"index": index, **_tool_call(call)} for index, call in enumerate(calls)]
    delta = Delta(content=text or None, tool_calls=indexed or None)
    return ModelResponseStream(
        id=beside.id,
        created=beside.created,
        model=beside.model,
        choices=[StreamingChoices(index=0, delta=delta)],
    )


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
