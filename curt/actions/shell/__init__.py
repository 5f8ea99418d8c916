"""Turns a command line into the commands that it runs and the files that they touch.

1. `parse` reads the text into a `tree`, with `cursor`, `words` and `parse_simple` below it.
2. `interpret` follows the tree with a `state` and a `flow`. For each simple command, `simple`
   opens the redirections and has `expand` work out the words.
3. `run` asks `commands` what the program does with those words, and adds to the `action_list`.
"""
