"""Talking to an OpenAI-compatible server."""
