"""Fit in with scikit-learn, and with what earlier releases stored."""
