"""The only code that imports PSyclone. It runs in forked children, which may patch freely and never clean up."""
