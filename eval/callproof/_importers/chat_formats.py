"""A stored conversation, in any of the usual formats, as chat messages and tools."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from callproof._data.layouts import unpadded_tools
from callproof._data.logged import usual_message, usual_messages
from callproof._data.toolsets import function_of
from callproof._importers.chat_markup import calling, json_values, split_tool_list, with_calls_read
from callproof._importers.python_types import as_json_schema
from callproof._json_data import Object, as_list, brief, dig, loads
from callproof._text import suggestion

_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
_SHAREGPT_ROLES = {
    "human": "user",
    "gpt": "assistant",
    "model": "assistant",
    "observation": "tool",
    "function_response": "tool",
}
_GLAIVE_ROLES = {"USER": "user", "ASSISTANT": "assistant", "A": "assistant"}
_GLAIVE_TURN = re.compile(r"(?:\A\s*|\n\n)(USER|ASSISTANT|(?<=\n\n\n)A|FUNCTION RESPONSE): ")
_GLAIVE_CALL = re.compile(r"""\{\s*"name":\s*"([^"]*)",\s*"arguments":\s*'(.*)'\s*\}""", re.DOTALL)
_GLAIVE_LIST = re.compile(r" with access to the following functions[^{]*")


@dataclass
class Chat:
    messages: list[Any]
    tools: list[Object] = field(default_factory=list)  # bare function objects
    lost_its_tool_list: bool = False  # from its system prompt


def read_chat(row: Object, default_tools: list[Object]) -> Chat:
    """Raises `ValueError` with the cause."""
    column = next((name for name in _READERS if row.get(name) is not None), None)
    if column is None:
        raise ValueError(f"not a conversation: it has none of the columns {', '.join(_READERS)}")
    chat = _READERS[column](row)
    if not all(isinstance(m, dict) and isinstance(m.get("role"), str) for m in chat.messages):
        raise ValueError(f"{column}: each message must be an object with a role")
    if stray := [m["role"] for m in chat.messages if m["role"] not in _ROLES]:
        hint = suggestion(stray[0], _ROLES)
        raise ValueError(f"{column}: {brief(stray[0], 40)} is not a role{hint}")
    if column != "chat" and row.get("system") and isinstance(row["system"], str):
        chat.messages.insert(0, {"role": "system", "content": row["system"]})
    _take_tool_list(chat)
    listed = _listed(row, "tools") or _listed(row, "functions") or chat.tools
    chat.tools = list(map(usual_tool, unpadded_tools(listed, False))) or default_tools
    chat.messages = usual_messages(with_calls_read(map(usual_message, chat.messages), chat.tools))
    _unpad_arguments(chat)
    return chat


def _unpad_arguments(chat: Chat) -> None:
    """Arrow gives each call the arguments of all the others, as nulls."""
    declared = {str(tool.get("name")): dig(tool, "parameters.properties") for tool in chat.tools}
    for call in (call for message in chat.messages for call in message.get("tool_calls", ())):
        arguments, own = (
            dig(call, "function.arguments"),
            declared.get(str(dig(call, "function.name"))),
        )
        if isinstance(arguments, dict) and isinstance(own, dict):
            kept = {
                key: value for key, value in arguments.items() if value is not None or key in own
            }
            call["function"]["arguments"] = kept


def _listed(row: Object, column: str) -> list[Any]:
    value = row.get(column)
    try:
        value = loads(value) if isinstance(value, str) and value.strip() else value or []
    except ValueError as error:
        raise ValueError(f"{column}: bad JSON: {error}") from None
    if not isinstance(value, list | dict | None):
        raise ValueError(f"{column} must be a list, not {brief(value, 40)}")
    return list(as_list(value or []))


def usual_tool(tool: object) -> Object:
    function = function_of(tool)
    kept = {key: function[key] for key in ("name", "description", "strict") if key in function}
    return kept | {"parameters": as_json_schema(function.get("parameters"))}


def _take_tool_list(chat: Chat) -> None:
    """A server writes the tools and the markup into the prompt itself, in the model's own way."""
    first = chat.messages[0] if chat.messages else {}
    text = first.get("content") if first.get("role") == "system" else None
    if isinstance(text, str) and (found := split_tool_list(text)):
        (system, chat.tools), chat.lost_its_tool_list = found, True
        chat.messages[:1] = [{"role": "system", "content": system}] if system else []


def _openai(row: Object) -> Chat:
    return Chat(_listed(row, "messages"))


def _prompt_and_completion(row: Object) -> Chat:
    def turns(column: str, role: str) -> list[Any]:
        value = row.get(column)
        return [{"role": role, "content": value}] if isinstance(value, str) else as_list(value)

    return Chat([*turns("prompt", "user"), *turns("completion", "assistant")])


def _xlam(row: Object) -> Chat:
    return Chat([{"role": "user", "content": row.get("query")}, calling(_listed(row, "answers"))])


def _sharegpt(row: Object) -> Chat:
    messages = []
    for turn in _listed(row, "conversations"):
        if isinstance(turn, dict) and turn.get("from") == "function_call":
            messages.append(calling(_listed(turn, "value")))
        elif isinstance(turn, dict) and isinstance(speaker := turn.get("from"), str):
            role = _SHAREGPT_ROLES.get(speaker, speaker)
            messages.append({"role": role, "content": turn.get("value")})
        else:
            messages.append(turn)
    return Chat(messages)


def _glaive(row: Object) -> Chat:
    before, *pieces = _GLAIVE_TURN.split(str(row["chat"]))
    if before.strip() or not pieces:
        raise ValueError('chat must begin with "USER: "')
    system = str(row.get("system") or "").removeprefix("SYSTEM:").strip()
    chat = Chat([])
    if found := _GLAIVE_LIST.search(system):
        chat.tools, chat.lost_its_tool_list = json_values(system[found.end() :])[0], True
        system = f"{system[: found.start()]}."
    chat.messages += [{"role": "system", "content": system}] if system else []
    for speaker, text in zip(pieces[::2], pieces[1::2], strict=True):
        role, text = _GLAIVE_ROLES.get(speaker, "tool"), text.replace("<|endoftext|>", "").strip()
        words, tag, call = text.partition("<functioncall>")
        if role != "assistant" or not tag:
            chat.messages.append({"role": role, "content": text})
        elif quoted := _GLAIVE_CALL.fullmatch(call.strip()):
            arguments = quoted[2].replace("\\'", "'")
            chat.messages.append(calling([{"name": quoted[1], "arguments": arguments}], words))
        else:
            chat.messages.append(calling(_listed({tag: call}, tag), words))
    return chat


_READERS: dict[str, Callable[[Object], Chat]] = {
    "messages": _openai,
    "conversations": _sharegpt,
    "answers": _xlam,
    "chat": _glaive,
    "completion": _prompt_and_completion,
}
