"""Serves Bank.Mailer: pulls its messages, plays their calls and acknowledges them."""

import argparse
import contextlib
import json
from collections.abc import Callable
from typing import Any

from client import post

QUEUE = "/pull/Bank.Mailer"


def notice(account: str, text: str) -> str:
    return f"to {account}: {text}"


METHODS: dict[str, Callable[..., str]] = {"send": notice}


def play(message: dict[str, Any]) -> None:
    """Print nothing unless every call succeeds, since a message fails as a whole."""
    calls = json.loads(message["body"])["calls"]
    notices = [METHODS[call["method"]](*call["args"]) for call in calls]
    print(*notices, sep="\n", flush=True)


def serve(limit: int | None) -> None:
    served = 0
    while limit is None or served < limit:
        room = 64 if limit is None else limit - served
        acks, failures = [], []
        for message in post(QUEUE, {"max": room, "wait": "10s"})["messages"]:
            served += 1
            receipt = message["receipt"]
            try:
                play(message)
                acks.append(receipt)
            except (KeyError, TypeError) as error:
                # An unknown method or wrong arguments would fail on every retry.
                failures.append(
                    {"receipt": receipt, "description": repr(error), "permanent": True}
                )
        post(QUEUE, {"max": 0, "ack": acks, "fail": failures})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, help="stop after this many messages")
    with contextlib.suppress(KeyboardInterrupt):
        serve(parser.parse_args().count)
