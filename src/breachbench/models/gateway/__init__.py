"""Stands between a jailed agent and a real model, and holds the key that the job never sees."""
