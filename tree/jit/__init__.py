"""All that touches the internals of numba or CPython, and nothing else."""
