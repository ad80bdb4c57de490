"""Every public callable of NumPy, against the same call on float64. A file holds one namespace."""
