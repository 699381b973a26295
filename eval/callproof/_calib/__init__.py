"""Calibration text for `llama-imatrix`."""
