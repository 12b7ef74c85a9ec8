"""Kernel functions, their catalogue, and the bounds on the errors of their sums."""
