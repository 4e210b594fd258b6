# A library's pure routine with a static scratch array is not called from several threads.
