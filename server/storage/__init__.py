"""Data on disk, in Redis's formats: the append-only log and RDB snapshots. `storage` is the way in."""
