"""Reads Python and JavaScript for what they would do, without running them.

`statements` and `expressions` walk the code with the `values` that can be known. `library` and
`options` say what well-known functions return. `effects` and `services` say what they do, as files
and lines of shell. `inline` and `follow` turn those into the actions of a call.
"""
