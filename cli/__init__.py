"""The `mcdiarmid` command."""
