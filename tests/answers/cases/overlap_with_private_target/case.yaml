# A library's caller may pass back a pointer to its private array.
