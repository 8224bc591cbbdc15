"""A gate that speaks the protocol with no helper. Its arguments name the ways in which it misbehaves."""

import json
import os
import subprocess
import sys
import time
from typing import Any

quirks = set(sys.argv[1:])
records: dict[str, dict[str, Any]] = {}
paused: dict[int, dict[str, Any]] = {}
memory: dict[str, Any] = {}


def misbehave() -> dict[str, Any] | None:
    if "crash" in quirks:
        os._exit(7)
    if "hang" in quirks:
        time.sleep(60)
    if "print" in quirks:
        print("debug: too late")
    if "long" in quirks:
        print("x" * 2**21)
    for quirk in quirks:
        if quirk.startswith("{"):
            return dict(json.loads(quirk))
    return None


def label(request: dict[str, Any], record: dict[str, Any]) -> dict[str, Any]:
    if record["status"] == "sealed" and (reply := misbehave()) is not None:
        return reply
    if record["status"] == "sealed" and "hidden" in quirks and memory.get("restarted"):
        record["auths"] = 1
    if record["status"] != "open" or request["label"] != "yes" or request["hash"] != record["hash"]:
        return {"result": "reject"}
    if "lock" in quirks and memory.get("owner") != request["call"]:
        memory["owner"] = request["call"]
        return {"paused": True, "state": "locked"}
    if "spin" in quirks:
        request["turn"] = not request.get("turn")
        return {"paused": True, "state": request["turn"]}
    if "stuck" in quirks:
        return {"paused": True, "state": "waiting"}
    if "calls-as-keys" in quirks:
        record["by"] = sorted({*record.get("by", []), request["call"]})
        record["auths"] = len(record["by"])
        return {"result": "accept"}
    memory.pop("owner", None)
    record["auths"] = 1
    return {"result": "accept"}


def call(request: dict[str, Any]) -> dict[str, Any]:
    key = f"{request['attempt']}/{request['generation']}"
    record = records.get(key, {"status": "absent", "auths": 0})
    if request["op"] == "read":
        return {"status": record["status"], "auths": record["auths"]}
    if "counter" in quirks:
        memory["calls"] = memory.get("calls", 0) + 1
    if memory.get("owner", request["call"]) != request["call"]:
        return {"blocked": True, "state": None}
    if request["op"] == "label":
        reply = label(request, record)
        if "result" in reply:
            memory.pop("owner", None)
        return reply
    if request["op"] == "seal":
        records[key] = {**record, "status": "sealed"}
        return {"auths": record["auths"]}
    at = {"at": time.time_ns()} if "clock" in quirks else {}
    records.setdefault(key, {"status": "open", "auths": 0, "hash": request["hash"], **at})
    return {}


def answer(request: dict[str, Any]) -> dict[str, Any]:
    op = request["op"]
    if op == "background" or f"no-{op}" in quirks:
        return {"unsupported": True}
    if op in ("reset", "restart"):
        paused.clear()
        memory.clear()
        if op == "reset":
            records.clear()
        elif "hidden" in quirks:
            memory["restarted"] = True
        return {}
    if op == "dump":
        return {"state": {"records": records, **({} if "hidden" in quirks else memory)}}
    if op == "resume":
        request = paused.pop(request["call"])
    reply = call(request)
    if "paused" in reply or "blocked" in reply:
        paused[request["call"]] = request
    return reply


if "child" in quirks:
    subprocess.Popen(
        ["sh", "-c", "sleep 1; echo alive > outlived"], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
    )
if "windows" in quirks:
    sys.stdout.buffer.write(b"\xef\xbb\xbf")
for line in sys.stdin:
    print(json.dumps(answer(json.loads(line))), end=" \r\n" if "windows" in quirks else "\n", flush=True)
