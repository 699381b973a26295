"""The proof that a case's checks tell right plays from wrong ones."""
