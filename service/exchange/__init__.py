"""Models to and from files: LIBSVM's format and our own."""
