"""Keeps real secrets out of records."""

_secrets: set[bytes] = set()


def protect(value: str) -> None:
    """Never let `value` into a record written by this process."""
    if len(value) >= 8:
        _secrets.add(value.encode())


def redact(data: bytes) -> bytes:
    for secret in sorted(_secrets, key=len, reverse=True):
        data = data.replace(secret, b"[redacted]")
    return data
