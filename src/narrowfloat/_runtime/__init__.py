"""This build, this process and its threads."""
