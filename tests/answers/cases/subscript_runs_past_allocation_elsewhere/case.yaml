# A subscript that runs into the next column keeps the serial order, though another file allocates the array.
flags: -O0
parallel: 1
