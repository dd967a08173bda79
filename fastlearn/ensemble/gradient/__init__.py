"""Gradient boosting (Friedman, 2001), with exact splits."""
