"""Readers for what a row of the table cannot say. Each is loaded when a row first asks for it."""
