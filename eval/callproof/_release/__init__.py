"""Datasets on their way to the Hub: checked, built, compared and pushed."""
