"""Our versions of NumPy's functions. `table.py` says which are redirected, and to what."""
