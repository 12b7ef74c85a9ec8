"""Whether two samples differ, where, and by how much."""
