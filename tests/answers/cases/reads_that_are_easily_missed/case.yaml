# A length in an allocation or a constructor, and the number of an alternate return, read their variables.
# A constructor's index is not the variable of that name, even in an output list.
parallel: 1
flags: -O0
