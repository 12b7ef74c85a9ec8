"""Statistics of a `Dataset` or a `Density`."""
