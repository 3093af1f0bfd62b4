"""Split bounds, each written once in sympy."""
