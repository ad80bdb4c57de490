"""The dtypes: their layouts, scalar types and codes."""
