"""From bytes to logical lines, in either source form.

`joining` and `skim` never fail, so they serve unpreprocessed text too. A build with nothing to do may import those, but
not `keywords` or what rests on it.
"""
