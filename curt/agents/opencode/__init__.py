"""OpenCode, versions 1 and 2. It has no command hooks, so `plugin.js` starts curt."""
