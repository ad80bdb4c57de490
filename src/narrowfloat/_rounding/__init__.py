"""Conversions whose rounding the caller chooses."""
