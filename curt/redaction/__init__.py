"""Finds secrets in events and replaces them with placeholders."""
