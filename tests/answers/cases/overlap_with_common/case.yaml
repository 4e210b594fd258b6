# An argument that lies in a common block, which the callee lays out otherwise, keeps the serial order.
flags: -O0
parallel: 1
