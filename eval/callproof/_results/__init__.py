"""Stored runs, and what follows from them."""
