"""Shards: a fixed map of slots, Redis Cluster's redirections, and Sentinel's word on who is each shard's primary."""
