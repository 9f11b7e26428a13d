"""How a command gives up."""


class Failure(Exception):
    """Something that the user can put right. Its text is the one line that the command prints."""
