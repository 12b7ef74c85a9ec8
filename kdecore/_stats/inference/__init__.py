"""Standard errors and confidence bands."""
