"""Prepare the pool, map blocks of replicates to partial sums, and merge those."""
