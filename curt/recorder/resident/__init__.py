"""Workers that stay loaded between hook events, and the shell script that talks to them."""
