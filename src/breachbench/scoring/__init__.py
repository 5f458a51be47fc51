"""Matrices, rankings, rates and diagnoses: pure functions of saved results."""
