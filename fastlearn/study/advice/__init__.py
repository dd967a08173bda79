"""What to do next: the extra fits that a study makes, and the gains that it reads from them."""
