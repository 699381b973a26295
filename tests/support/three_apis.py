"""Messages and Responses in front of a chat endpoint's `answer`, as real servers do it.

It shares no code with callproof's wires, and tests/doctor/test_sdk_types.py holds it to the
official clients.
"""

import json

from support.endpoint import FakeEndpoint, Raw, completion, message_of, streamed

APIS = ("chat", "messages", "responses")
SIGNATURE = "c2lnbmVk"


def _text(content):
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


def _call(call_id, name, arguments):
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def _tool(tool, parameters):
    function = {key: tool[key] for key in ("name", "description") if key in tool}
    return {"type": "function", "function": function | {"parameters": tool[parameters]}}


def _choice(name):
    return {"type": "function", "function": {"name": name}}


def _from_messages(request):
    messages = [{"role": "system", "content": request["system"]}] if "system" in request else []
    for turn in request["messages"]:
        blocks = turn["content"] if isinstance(turn["content"], list) else []
        results = [
            {"role": "tool", "tool_call_id": block["tool_use_id"], "content": block["content"]}
            for block in blocks
            if block["type"] == "tool_result"
        ]
        uses = (block for block in blocks if block["type"] == "tool_use")
        calls = [_call(use["id"], use["name"], json.dumps(use["input"])) for use in uses]
        said = {
            "role": turn["role"],
            "content": _text(turn["content"]) or None,
            "tool_calls": calls,
        }
        messages += results or [said]
    choice = request.get("tool_choice", {"type": "auto"})
    words = {"auto": "auto", "none": "none", "any": "required"}
    return {
        "messages": messages,
        "tools": [_tool(tool, "input_schema") for tool in request.get("tools", ())],
        "max_tokens": request["max_tokens"],
        "tool_choice": words.get(choice["type"]) or _choice(choice["name"]),
        "parallel_tool_calls": not choice.get("disable_parallel_tool_use"),
        "response_format": request.get("output_config"),
    }


def _from_responses(request):
    messages = []
    for item in request["input"]:
        if item["type"] == "function_call":
            if messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant", "content": None})
            call = _call(item["call_id"], item["name"], item["arguments"])
            messages[-1].setdefault("tool_calls", []).append(call)
        elif item["type"] == "function_call_output":
            result = {"tool_call_id": item["call_id"], "content": item["output"]}
            messages.append({"role": "tool"} | result)
        elif item["type"] == "message":
            messages.append({"role": item["role"], "content": _text(item["content"])})
    choice = request.get("tool_choice", "auto")
    return {
        "messages": messages,
        "tools": [_tool(tool, "parameters") for tool in request.get("tools", ())],
        "max_tokens": request.get("max_output_tokens"),
        "tool_choice": choice if isinstance(choice, str) else _choice(choice["name"]),
        "parallel_tool_calls": request.get("parallel_tool_calls", True),
        "response_format": request.get("text"),
    }


def _parts(body):
    [choice] = body["choices"]
    said, usage = choice["message"], body.get("usage") or {}
    counts = {f"{a}_tokens": usage.get(f"{b}_tokens", 0) for a, b in _COUNTS.items()}
    calls = [(c["id"], *c["function"].values()) for c in said.get("tool_calls") or ()]
    return said.get("reasoning_content"), said["content"], calls, choice["finish_reason"], counts


_COUNTS = {"input": "prompt", "output": "completion"}


def _as_message(body):
    thought, text, calls, finish, usage = _parts(body)
    blocks = [{"type": "thinking", "thinking": thought, "signature": SIGNATURE}] if thought else []
    blocks += [{"type": "text", "text": text}] if text else []
    blocks += [
        {"type": "tool_use", "id": i, "name": n, "input": json.loads(a)} for i, n, a in calls
    ]
    stop = {"stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens"}[finish]
    about = {"id": "msg_1", "type": "message", "role": "assistant", "model": "fake"}
    return about | {"content": blocks, "stop_reason": stop, "usage": usage}


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def _message_events(message):
    yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        key, kind, name = {
            "thinking": ("thinking", "thinking_delta", "thinking"),
            "text": ("text", "text_delta", "text"),
            "tool_use": ("input", "input_json_delta", "partial_json"),
        }[block["type"]]
        empty = block | {key: {} if key == "input" else ""}
        whole = json.dumps(block[key]) if key == "input" else block[key]
        deltas = [{"type": kind, name: half} for half in _halves(whole)]
        if "signature" in block:
            empty["signature"] = ""
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}
    ending = {"delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]}
    yield {"type": "message_delta"} | ending
    yield {"type": "message_stop"}


def _as_response(body):
    thought, text, calls, finish, usage = _parts(body)
    items = []
    if thought:
        summary = [{"type": "summary_text", "text": thought}]
        items.append({"type": "reasoning", "summary": summary, "encrypted_content": SIGNATURE})
    if text:
        content = [{"type": "output_text", "text": text, "annotations": []}]
        items.append({"type": "message", "role": "assistant", "content": content})
    items += [
        {"type": "function_call", "call_id": i, "name": n, "arguments": a} for i, n, a in calls
    ]
    return {
        "id": "resp_1",
        "object": "response",
        "model": "fake",
        "status": "incomplete" if finish == "length" else "completed",
        "output": [{"id": f"item{n}", "status": "completed"} | i for n, i in enumerate(items)],
        "usage": usage,
    }


def _response_events(response):
    yield {"type": "response.created", "response": response | {"output": []}}
    for index, item in enumerate(response["output"]):
        at = {"output_index": index, "item_id": item["id"]}
        empty = {"message": {"content": []}, "function_call": {"arguments": ""}}
        yield {
            "type": "response.output_item.added",
            "item": item | empty.get(item["type"], {}),
        } | at
        if item["type"] == "message":
            [part], at = item["content"], at | {"content_index": 0, "logprobs": []}
            yield {"type": "response.content_part.added", "part": part | {"text": ""}} | at
            for half in _halves(part["text"]):
                yield {"type": "response.output_text.delta", "delta": half} | at
        elif item["type"] == "function_call":
            for half in _halves(item["arguments"]):
                yield {"type": "response.function_call_arguments.delta", "delta": half} | at
        yield {"type": "response.output_item.done", "item": item} | at
    yield {"type": f"response.{response['status']}", "response": response}


def _frames(events):
    for number, event in enumerate(events):
        data = json.dumps(event | {"sequence_number": number})
        yield f"event: {event['type']}\ndata: {data}\n\n".encode()


_FORMS = {
    "messages": (_from_messages, _as_message, _message_events),
    "responses": (_from_responses, _as_response, _response_events),
}


def three_apis(answer, on_frames=lambda frames: frames):
    """`answer` gets a chat request whatever the API. `sent` lists the requests as they came."""

    def whole(request):
        reply = answer(request)
        return completion(message_of(reply)) if isinstance(reply, str | list) else reply

    def stream(frames):
        return Raw(iter(on_frames(frames)), headers={"Content-Type": "text/event-stream"})

    def chat(request):
        server.sent.append(request)
        reply = whole(request)
        is_stream = request.get("stream") and isinstance(reply, dict)
        return stream(streamed(reply).body) if is_stream else reply

    def route(read, write, events):
        def handle(request):
            server.sent.append(request)
            reply = whole(read(request) | {"stream": request.get("stream")})
            if not isinstance(reply, dict):
                return reply
            return stream(_frames(events(write(reply)))) if request.get("stream") else write(reply)

        return handle

    server = FakeEndpoint(chat, {f"/v1/{api}": route(*form) for api, form in _FORMS.items()})
    server.sent = []
    return server
