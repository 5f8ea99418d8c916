"""Petri nets, and the engine that runs them."""
