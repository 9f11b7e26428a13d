"""What surrounds the connections: where they are accepted, who is let in, and when they are dropped."""
