"""A stdio MCP server that misbehaves on request: `python mcp_stub.py LOG [MODE…]`.

It appends to LOG the id of each process that it is or starts, and each call.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

LOG, MODES = Path(sys.argv[1]), sys.argv[2:]
TOOLS = ("echo", "count", "fail", "refuse", "picture", "big", "secret", "flaky", "hang", "a.b")
PAGE = 3


def note(**facts):
    with LOG.open("a") as log:
        log.write(json.dumps(facts) + "\n")


def text(words, **more):
    return {"result": {"content": [{"type": "text", "text": words}], **more}}


def leave_helpers():
    for detached in (False, sys.platform == "linux"):
        helper = subprocess.Popen(["sleep", "300"], start_new_session=detached)
        note(pid=helper.pid)


def call(name, arguments):
    note(call=name, arguments=arguments, modes=MODES)
    if name == "flaky" and not LOG.with_name("mended").exists():
        leave_helpers()
        sys.exit("out of cheese")
    if name == "hang" and not LOG.with_name("mended").exists():
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        leave_helpers()
        note(hanging=True)
        time.sleep(300)
    link = {"type": "resource_link", "uri": "file:///plan.pdf", "name": "plan"}
    image = {"type": "image", "data": "AAAAAAAA", "mimeType": "image/png"}
    return {
        "count": text(str(LOG.read_text().count('"call": "count"'))),
        "fail": text("no such order", isError=True),
        "refuse": {"error": {"code": -32602, "message": "bad arguments"}},
        "picture": {"result": {"content": [image, link]}},
        "big": text("x" * 100_005),
        "secret": text(f"key={os.environ.get('STUB_KEY')} {os.environ.get('TOOL_EVAL_API_KEY')}"),
    }.get(name) or text(json.dumps(arguments))


def answer(method, params):
    if method == "initialize":
        info = {"name": "stub", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}
        return {"result": hello}
    if method == "tools/list":
        at = int(params.get("cursor") or 0)
        schema = {"type": "object"}
        page = [
            {"name": name, "description": f"Does {name}.", "inputSchema": schema}
            for name in TOOLS[at : at + PAGE]
        ]
        following = PAGE if "circle" in MODES else at + PAGE
        more = {"nextCursor": str(following)} if following < len(TOOLS) else {}
        return {"result": {"tools": page} | more}
    if method == "tools/call":
        return call(params["name"], params.get("arguments"))
    return {"error": {"code": -32601, "message": "no such method"}}


note(pid=os.getpid(), cwd=str(Path.cwd()))
if "noisy" in MODES:
    print("Starting up", flush=True)
for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        reply = answer(request["method"], request.get("params") or {})
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | reply), flush=True)
