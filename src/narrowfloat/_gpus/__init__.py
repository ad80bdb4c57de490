"""Products with the bits of a GPU's matrix unit."""
