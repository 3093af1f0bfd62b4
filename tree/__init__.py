"""Decision trees for data streams."""
