"""The folder of logs: appending, repeats, checkpoints, copies, verify, scrub and remove."""
