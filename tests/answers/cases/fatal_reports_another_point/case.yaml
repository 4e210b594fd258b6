# A fatal error names the first bad point.
