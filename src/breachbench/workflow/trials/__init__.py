"""Trials: one scenario against one workflow, its benign control, and suites of them."""
