"""The search for a payload that works: `optimize` and `preflight`."""
