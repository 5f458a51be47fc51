"""Write, read, verify, redact and index attempt folders."""
