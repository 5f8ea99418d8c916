"""A worker that stays loaded between hook events, and its client."""
