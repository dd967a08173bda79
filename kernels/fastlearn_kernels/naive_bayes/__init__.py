"""Naive Bayes: weighted sums by class, and the scores that follow from them."""
