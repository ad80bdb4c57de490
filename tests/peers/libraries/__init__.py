"""Surveys of other libraries: each public callable on our arrays, beside a float32 copy."""
