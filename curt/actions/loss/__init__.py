"""What a call would destroy: its steps that matter to the disk, and the traits that follow.

`curt.recorder.disk` holds the steps against the real disk.
"""
