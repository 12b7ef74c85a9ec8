"""Summaries of data, the evaluators, and the planner that picks among them."""
