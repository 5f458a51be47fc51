"""Model providers, the scripted model and the key-holding gateway."""
