"""Readers work out what a command does when a row of the table of programs cannot say it.

A row names its reader as `module.function`, and the module is loaded on first use. A reader takes
`given`, the command's sorted arguments, and corrects `found`, which has what the row states.
"""
