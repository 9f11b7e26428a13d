"""Seeing inside: the figures of INFO, the same for Prometheus, and the record of slow commands."""
