"""Check and convert what users give us: tables, targets, weights, seeds and files."""
