# Two arguments that are equivalenced keep the serial order.
