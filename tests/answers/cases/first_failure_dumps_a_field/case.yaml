# A fatal routine sees a field as the serial run leaves it.
