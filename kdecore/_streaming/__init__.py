"""Data that are read once, in chunks."""
