"""Owning, resizing, saving and validating a tree's arrays."""
