"""One module a family of model calls. Each imports its SDK, so import it only when it is needed."""
