"""What is known of a command without running it: its syntax, its flags and its keys."""
