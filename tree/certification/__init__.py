"""What a tree can show after it has split: bounds from held-out rows, and checksums of its certificates."""
