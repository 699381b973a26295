"""Open-ended tasks: real tools over MCP, counted calls, and a judge."""
