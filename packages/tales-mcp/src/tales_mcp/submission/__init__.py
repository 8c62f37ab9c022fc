"""Write, run and grade course submissions: an agent, and the MCP server that it plays through.

Its public parts are the `tales submission` command, and `zork_env`, which submissions import.
"""
