"""The `Density` interface, and the estimates that have it."""
