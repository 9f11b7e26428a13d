"""RESP: bytes to arguments, and values to bytes. This package does no I/O and knows no command."""
