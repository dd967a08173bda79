"""From merged sums to terms and intervals. Results are plain data here."""
