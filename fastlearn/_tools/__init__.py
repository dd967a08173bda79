"""What other libraries need to read our models. `_compat/import_hooks.py` brings it in."""
