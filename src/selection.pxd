# Quickselect, which the tree and the rounding step both need without the GIL.

from libc.math cimport INFINITY


cdef inline void select(
    double *keys, Py_ssize_t *order, Py_ssize_t n, Py_ssize_t rank
) noexcept nogil:
    """Move the `rank` least keys to the front, and `order` with them."""
    cdef Py_ssize_t low = 0, high = n, i, front, index
    cdef unsigned long long state = n
    cdef double pivot, key, floor = -INFINITY
    cdef bint ties
    while high - low > 1:
        state = state * 6364136223846793005ULL + 1442695040888963407ULL
        pivot = keys[low + <Py_ssize_t>((state >> 16) % <unsigned long long>(high - low))]
        # A pivot met twice is the least key left: this round splits off its ties.
        ties = pivot == floor
        front = low
        for i in range(low, high):  # no branch: it would be mispredicted half the time
            key, index = keys[i], order[i]
            keys[i], order[i] = keys[front], order[front]
            keys[front], order[front] = key, index
            front += (key < pivot) | (ties & (key == pivot))
        if front == rank or (ties and front > rank):
            return
        if front < rank:
            low, floor = front, pivot
        else:
            high = front
