"""What statements and calls read and write, and which values are live.

`accesses` and `call_sites` decide what is accessed, and no other module does. `effects` gathers that by variable.
"""
