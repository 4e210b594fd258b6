# Sleeping OpenACC directives do not keep loops off the threads.
parallel: 1
