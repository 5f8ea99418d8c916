"""`curt run`: starts a headless agent behind the hook, and watches it."""
