"""Parsing Python from several threads."""

import ast
import threading
import warnings

# CPython 3.11 counts the parser's depth once for all threads, and raises SystemError if two interleave.
_parsing = threading.RLock()


def parse(text: str, name: str = "<unknown>") -> ast.Module:
    with _parsing, warnings.catch_warnings(action="ignore"):
        return ast.parse(text, name)
