"""`curt restore`: put files back as they were before a call."""
