"""Our scenarios, one a file. Each is copied into the record, so none imports another."""
