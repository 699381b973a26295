"""Results on model cards: written, verified and reproduced."""
