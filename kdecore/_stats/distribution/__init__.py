"""Quantiles, grids, modes and levels of any `Density`."""
