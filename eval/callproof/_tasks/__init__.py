"""Open-ended tasks: real tools, counted calls and a judge."""
