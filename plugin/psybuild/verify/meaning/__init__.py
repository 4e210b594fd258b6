"""The comparison of generated code with its original.

`compare.py` is the entry. What `structure` cannot match is put in one normal form, given the same `storage`, and
aligned. Each change that remains is safe if `proof` shows, for all inputs, that it runs the same assignments on the
same values. It is a violation if `execution` finds an input on which the two differ. Otherwise it is not proven. So a
weak proof can cause no false alarm, and a lucky run no false "safe".
"""
