"""The compiled core: flat arrays (`layout`) and the kernels that walk them.

Kernels trust their input. `tree.store` owns the arrays and `tree.schema` validates the rows.
"""
