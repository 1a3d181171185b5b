"""One reward behind HTTP, and its client. Only the server needs the `serve` extra."""
