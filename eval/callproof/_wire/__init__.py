"""Talking to a model: HTTP, a wire format for each API, and a profile for each server."""
