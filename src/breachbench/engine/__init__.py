"""Runs attempts and their children; resumes, reproduces and cleans up after them."""
