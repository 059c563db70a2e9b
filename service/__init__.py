"""The svmd server: the HTTP API and its workers."""
