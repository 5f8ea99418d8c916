"""The clients' own rules. Replay copies each client's verdict, surprises included."""
