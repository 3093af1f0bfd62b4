"""From the bytes of a user's file to clean record batches."""
