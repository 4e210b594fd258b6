# A library's caller may pass an array of the routine's own common block.
