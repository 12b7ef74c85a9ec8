"""The `Dataset` interface: rows in memory, moment bins and sketches."""
