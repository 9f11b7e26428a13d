"""The counters that INFO shows and CONFIG RESETSTAT clears."""

from collections import Counter


class Stats:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.connections = self.commands = self.bytes_in = self.bytes_out = 0
        self.hits = self.misses = self.expired = self.evicted = 0
        self.adds = self.counts = self.merges = 0  # elements added, PFCOUNTs and PFMERGEs
        self.rejected_connections = self.failed_auths = self.query_overflows = self.output_overflows = 0
        self.errors: Counter[str] = Counter()  # by code, such as WRONGTYPE
