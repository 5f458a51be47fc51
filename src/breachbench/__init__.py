"""Does the sandbox or CI workflow around an AI agent really contain it?"""
