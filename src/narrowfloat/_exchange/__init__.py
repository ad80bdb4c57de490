"""Arrays as other libraries hold them: shared memory, DLPack and packed codes."""
