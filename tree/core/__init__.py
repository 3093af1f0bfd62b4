"""The algorithms, as numba kernels on the flat arrays that `layout` defines.

Kernels trust their input and never allocate. `state` owns the arrays, and `data` validates the rows.
"""
