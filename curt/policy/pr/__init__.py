"""The `.pr` language: statements, their parser, and the nets that they compile to."""
