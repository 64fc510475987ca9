"""The L2 families. Each function takes a Planner and an op's arguments, and returns contiguous results.

An output that the caller masked off is None.
"""
