"""Reading what is stored on disk."""
