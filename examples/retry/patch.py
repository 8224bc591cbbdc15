"""Two retry loops for `fencesim retry replay TRACE --python patch.py[:FUNCTION]`."""

import time
from collections.abc import Callable
from email.utils import parsedate_to_datetime
from typing import Any

Result = dict[str, Any]
Call = Callable[[str], Result]
Sleep = Callable[[float], None]


def candidate_retry(key: str, call: Call, sleep: Sleep, budget: int) -> Result:
    """Ships on trace.json. Exploring finds what it misses."""
    result = call(key)
    for retries in range(budget - 1):
        if result["status"] < 500:
            break
        sleep(min(200 << retries, 1600))
        result = call(key)
    return result


def thorough_retry(key: str, call: Call, sleep: Sleep, budget: int) -> Result:
    """Also retries a 429, and waits as long as it is told to."""
    result = call(key)
    for retries in range(budget - 1):
        if result["status"] < 500 and result["status"] != 429:
            break
        sleep(max(min(200 << retries, 1600), retry_after_ms(result)))
        result = call(key)
    return result


def retry_after_ms(result: Result) -> float:
    value = result["headers"].get("Retry-After", "0")
    seconds = int(value) if value.isdigit() else parsedate_to_datetime(value).timestamp() - time.time()
    return float(seconds * 1000)
