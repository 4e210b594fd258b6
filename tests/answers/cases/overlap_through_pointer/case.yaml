# Arguments that overlap keep the serial order when the loop uses pointers to them.
