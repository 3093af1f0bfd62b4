"""Prints the thresholds for Coq, and builds the proofs in `proofs_check/coq`."""
