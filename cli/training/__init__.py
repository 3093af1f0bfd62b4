"""A run of `fit`: the order of the rows, the record of those learned, the score and the saves."""
