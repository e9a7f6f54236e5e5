"""Results as Markdown, text, SARIF and HTML, with all escaping and size limits."""
