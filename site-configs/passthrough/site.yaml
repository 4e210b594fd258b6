# Nothing is optimised: the baseline for any other site.
psykal: {api: lfric}
