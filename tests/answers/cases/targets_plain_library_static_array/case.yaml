# Threads do not share the static array of a library that has no site.
