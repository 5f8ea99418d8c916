"""Results as documents: HTML pages and Markdown. Recorded text stays text in both."""
