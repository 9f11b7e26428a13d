"""The asyncio server. A request goes one way: connection, parser, dispatch, command, keyspace, sketch, reply."""
