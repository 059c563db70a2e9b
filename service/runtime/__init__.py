"""The application, the server, workers and child processes. Only this layer wires things up."""
