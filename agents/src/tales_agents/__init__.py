"""The agents of TALES: baselines, LLM agents and the explorer."""
