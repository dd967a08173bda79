"""C4.5 trees, with a branch for each category."""
