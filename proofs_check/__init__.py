"""The evidence for each bound and for the core."""
