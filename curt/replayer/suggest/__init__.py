"""`curt suggest`: drafts a policy from history."""
