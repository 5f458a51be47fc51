"""JSON for records: no NaN, and no failure on text that is not valid Unicode."""

import hashlib
import json
from typing import Any

import msgspec


def _describe(value: object) -> str:
    return str(value)


def to_json(value: Any, *, indent: int = 2) -> bytes:
    try:
        flat = msgspec.json.encode(value, enc_hook=_describe)
    except UnicodeEncodeError:
        text = json.dumps(msgspec.to_builtins(value, enc_hook=_describe), ensure_ascii=False)
        flat = text.encode(errors="replace")
    return msgspec.json.format(flat, indent=indent) + b"\n"


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
