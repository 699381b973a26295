"""Playing one case, on a live endpoint or from a stored transcript."""
