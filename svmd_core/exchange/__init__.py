"""Models to and from files: svmd's own, and LIBSVM's."""
