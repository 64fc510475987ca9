"""Scalar functions, written once for every back end."""
