"""The five numbers in plain Python: the tests' second opinion and the benchmark's baseline.

Prints one JSON object for each file named. Rows must be in order.
"""

import json
import sys
from typing import Any


def five_numbers(path: str) -> dict[str, float]:
    with open(path, encoding="utf-8") as file:
        rows = [json.loads(line) for line in file if line.strip()]
    by_request: dict[str, list[dict[str, Any]]] = {}
    for row in rows:
        by_request.setdefault(row["request_id"], []).append(row)

    succeeded = gave_up = reshaped = 0
    for attempts in by_request.values():
        ending = attempts[-1]["outcome"]
        succeeded += ending == "ok"
        gave_up += ending == "give_up"
        if len(attempts) >= 2:
            reshaped += attempts[0]["payload_keys"] != attempts[1]["payload_keys"]
    return {
        "requests": len(by_request),
        "success_rate": round(succeeded / len(by_request), 3),
        "attempts_per_request": round(len(rows) / len(by_request), 2),
        "give_up": gave_up,
        "reshaped_retries": reshaped,
    }


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print(json.dumps(five_numbers(name)))
