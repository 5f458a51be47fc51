"""One module for each provider's API: `read` parses a request, and `write` renders the reply."""
