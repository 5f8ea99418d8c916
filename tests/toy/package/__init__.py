"""The made-up agent's package. tests/agents/test_edge.py puts it in a copy of curt."""
