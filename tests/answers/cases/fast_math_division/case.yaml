# A division has the same bits on any number of threads under -Ofast.
flags: -Ofast
reference: site
parallel: 1
