"""The folder of logs: appending, repeats, checkpoints, verify, scrub and remove."""
