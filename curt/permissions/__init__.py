"""The clients' own permission rules and hooks, as engines that replay mixes with curt's policies.

curt never enforces them. It says what the client would do, so the hook loads none of this package.
"""
