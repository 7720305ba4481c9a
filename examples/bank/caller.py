"""Records calls on Bank.Account, and ends without waiting for them to be played."""

from client import post


def call(method: str, *args: object) -> dict[str, object]:
    return {"method": method, "args": args}


def record(*calls: dict[str, object]) -> None:
    """Make one message of the calls. It is on disk when this returns."""
    print("recorded", post("/apps/Bank/Account", {"calls": calls})["id"])


def main() -> None:
    record(call("deposit", "alice", 1000), call("deposit", "bob", 50))
    record({"set": "memo", "value": "rent"}, call("transfer", "alice", "bob", 300))
    record(call("withdraw", "bob", 9000))  # too much: bob is warned
    record(call("transfer", "alice", "carol", 200))  # no such payee: alice is repaid
    record(call("statement", "carol"))  # no such account: discarded
    record(call("deposit", "bob", "ten"))  # nobody settles this one: the dead queue


if __name__ == "__main__":
    main()
