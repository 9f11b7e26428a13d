"""The connections: where they are accepted, who is let in, how they are served, and when they are dropped."""
