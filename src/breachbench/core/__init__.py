"""Verdicts, metrics, ids and errors. No I/O."""
