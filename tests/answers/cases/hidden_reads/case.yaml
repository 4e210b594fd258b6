# The length in an allocation's or a constructor's type reads its variables, and a constructor's index sets none.
flags: -O0
parallel: 3
