"""What a study runs: its options, configurations and test rows, and the rows of each replicate."""
