"""A gate that takes one request at a time, and talks to PostgreSQL through psql. Its argument is a habit."""

import json
import subprocess
import sys

habit = sys.argv[1]
psql = subprocess.Popen(
    ["psql", "-XAtq"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
)


def sql(statement: str) -> list[str]:
    assert psql.stdout
    print(statement + ";\n\\echo :ERROR", file=psql.stdin, flush=True)
    rows = []
    while (line := psql.stdout.readline().strip()) not in ("true", "false"):
        rows.append(line)
    if line == "true":
        raise RuntimeError(statement)
    return rows


def answer(op: str, attempt: str = "", generation: int = 0, hash: str = "", label: str = "", call: int = 0) -> object:
    key = f"'{attempt}/{generation}'"
    if op == "read":
        status, auths = (sql(f"SELECT status, auths FROM runs WHERE id = {key}") or ["absent|0"])[0].split("|")
        return {"status": status, "auths": int(auths)}
    if op == "open":
        sql(f"INSERT INTO runs VALUES ({key}, 'open', '{hash}') ON CONFLICT DO NOTHING")
    elif op == "seal":
        (auths,) = sql(
            f"INSERT INTO runs VALUES ({key}, 'sealed') ON CONFLICT (id) DO UPDATE SET status = 'sealed' RETURNING auths"
        )
        return {"auths": int(auths)}
    elif op == "label":
        is_open = f"id = {key} AND status = 'open' AND hash = '{hash}' AND auths = 0"
        if label != "yes" or not sql(f"SELECT 1 FROM runs WHERE {is_open}"):
            return {"result": "reject"}
        where = is_open if habit == "sound" else f"id = {key}"
        return {"result": "accept" if sql(f"UPDATE runs SET auths = 1 WHERE {where} RETURNING 1") else "reject"}
    elif op != "reset":
        return {"unsupported": True}
    return {}


for line in sys.stdin:
    try:
        reply = answer(**json.loads(line))
    except RuntimeError as error:
        reply = {"error": str(error)}
    print(json.dumps(reply), flush=True)
