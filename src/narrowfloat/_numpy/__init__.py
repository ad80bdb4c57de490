"""All that depends on NumPy's version or reaches past its public API."""
