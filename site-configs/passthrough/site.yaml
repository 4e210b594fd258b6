# Every Fortran file goes through PSyclone and nothing is optimised: the baseline for any other site.
psykal: {api: lfric}
