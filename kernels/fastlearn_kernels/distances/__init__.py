"""Distances between rows: by direct differences, and by register-tiled products."""
