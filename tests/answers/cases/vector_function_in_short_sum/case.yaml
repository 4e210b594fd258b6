# exp in a short inner sum has the same bits on any number of threads.
flags: -O3
reference: site
parallel: 1
