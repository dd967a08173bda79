"""Rules and drawings of a fitted tree."""
