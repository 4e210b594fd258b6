# A callee that may stop with a message names the first bad point.
status: 3
