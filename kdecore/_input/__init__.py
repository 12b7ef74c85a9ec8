"""The containers that users hold, and how their labels are matched."""
