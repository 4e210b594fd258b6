"""The report's output formats: text, HTML, SARIF and JSON."""
