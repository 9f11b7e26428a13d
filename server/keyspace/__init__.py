"""Keys and their values: the table, the deadlines, and the databases made of the two."""
