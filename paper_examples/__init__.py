"""The examples and experiments of the McDiarmid paper."""
