"""Binary decision trees, as in scikit-learn."""
