"""The adaptive estimate: local likelihood at many scales, blended by left-out prediction."""
