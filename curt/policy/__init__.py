"""Policies: text is parsed, compiled to Petri nets, and run by one gate."""
