"""The passes over rows between the fits of an ensemble."""
