"""What every group of cases shares: timing, targets, exact sums, peers and reports."""
