# A library's callers cannot be seen, so it tests whether they have overlapped its arguments.
parallel: 2
flags: -O2 -Wall -Wextra -Werror -fcheck=all
