"""The compiled kernels, on plain arrays: direct sums, binning, convolution and pair sums.

Every argument is checked. Data are (n,) or (n, d). Sums are plain: nothing is divided by n, by
the total weight or by the bandwidth.
"""

from kdecore.core._public import bin_counts, build, convolve, direct_sum, pair_sums

__all__ = ["bin_counts", "build", "convolve", "direct_sum", "pair_sums"]
