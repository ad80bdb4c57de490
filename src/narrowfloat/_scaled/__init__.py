"""Arrays whose elements share scales."""
