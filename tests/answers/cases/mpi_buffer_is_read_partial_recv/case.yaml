# A receive that fills part of its buffer keeps the rest.
flags: -O1
ranks: 1
