# Arguments that overlap beyond their declared length keep the serial order.
flags: -O0
