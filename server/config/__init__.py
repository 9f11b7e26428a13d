"""Settings: their one table, and the file, the flags and the environment that fill it in."""
