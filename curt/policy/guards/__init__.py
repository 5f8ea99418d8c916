"""The three guards, `ast`, `scope` and `loops`: rules that are written in code, not as nets."""
