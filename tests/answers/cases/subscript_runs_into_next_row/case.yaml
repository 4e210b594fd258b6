# A subscript that runs into the next row keeps the serial order.
