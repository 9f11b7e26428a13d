"""Redis's replication protocol, as a primary and as a replica. `replication` is the way in."""
