"""The report as static pages that work offline."""
