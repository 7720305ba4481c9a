"""What the caller and the worker share: the broker's address, its token and a POST."""

import json
import os
from pathlib import Path
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.request import ProxyHandler, Request, build_opener

URL = os.environ.get("BANK_URL", "http://127.0.0.1:8740")
TOKEN_FILE = Path(__file__).parent / "data" / "token"


def post(path: str, body: object) -> Any:
    """Send JSON to the broker and return its answer, or exit with the cause."""
    if not TOKEN_FILE.exists():
        raise SystemExit(f"{TOKEN_FILE} is missing: start `waybill run` first")
    headers = {
        "Authorization": f"Bearer {TOKEN_FILE.read_text().strip()}",
        "Content-Type": "application/json",
    }
    request = Request(URL + path, json.dumps(body).encode(), headers)
    try:
        # The token is for the broker alone, so no proxy may see it.
        with build_opener(ProxyHandler({})).open(request, timeout=60) as response:
            return json.load(response)
    except HTTPError as error:
        raise SystemExit(f"{path}: {error.code} {error.read().decode()}") from error
    except URLError as error:
        raise SystemExit(f"cannot reach {URL}: {error.reason}") from error
