"""Turns a command line into the commands that it runs and the files that they touch.

1. `parse` reads the text into a `tree`, with `cursor`, `words` and `parse_simple` below it.
2. `interpret` follows the tree with a `state` and a `flow`. For each simple command, `simple`
   opens the redirections and has `expand` work out the words. `compound` follows branches and
   loops, and in a script `conditions` decides them.
3. `run` asks `commands` what the program does with those words, and adds to the `action_list`.
4. `inside` follows the `code` of a script or a task that the program runs. `scripts` says which
   file that is, and `files` what it holds at that point of the call.
"""
