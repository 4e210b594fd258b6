# One array passed as two time levels keeps the serial order.
