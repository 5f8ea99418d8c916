"""`curt check NEW --against OLD`: where two policies disagree, found with no history."""
