"""The way of a request, from a client's parser to its command. It needs no socket."""
