"""Questions beyond the terms. Each has a collector, and a function that finalises its sums."""
