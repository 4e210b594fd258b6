"""Whether two accesses can touch the same element, and whether writes cover a read."""
