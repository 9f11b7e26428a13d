"""The compiled sketch engine. `sketch` is its interface; the other modules serve that one."""
