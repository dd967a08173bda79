"""Study files, checkpoints and pickles, and the migration of older ones."""
