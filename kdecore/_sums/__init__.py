"""Sums of a kernel over the data, at queries and over pairs."""
