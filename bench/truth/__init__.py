"""How far a study's terms are from those of fresh training sets. Run `python -m bench.truth`."""
