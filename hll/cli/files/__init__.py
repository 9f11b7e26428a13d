"""From files to sketches: streams.py opens, columns.py finds the header, rows.py reads, and tally.py groups."""
