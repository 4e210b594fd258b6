# Arguments that overlap keep the serial order when the loop uses associate names for them.
