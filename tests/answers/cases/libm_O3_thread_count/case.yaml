# Vector `pow` and `log` give the same bits on any number of threads.
flags: -O3
reference: site
