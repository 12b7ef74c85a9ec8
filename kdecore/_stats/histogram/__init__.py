"""A histogram's edges."""
