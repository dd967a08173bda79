"""Exact nearest-neighbour search, and the votes of neighbours."""
