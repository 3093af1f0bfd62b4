"""Slow learners in plain Python, which the compiled ones must agree with. None imports from `tree`."""
