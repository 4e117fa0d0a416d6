"""Folds played or logged games into a `Result`."""
