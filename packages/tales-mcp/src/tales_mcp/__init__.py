"""Play TALES games through MCP, grade course submissions, and play in a browser."""
