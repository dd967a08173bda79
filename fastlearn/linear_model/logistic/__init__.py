"""Logistic regression: its loss, the curvature of that, one solver, and the estimator."""
