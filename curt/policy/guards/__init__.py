"""The three guards. Each is a rule whose net only tells a warning from a denial."""
