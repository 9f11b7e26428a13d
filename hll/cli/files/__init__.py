"""From files to a sketch for each group of rows.

workers.py   Reads many files, here or on Dask, as job.py describes.
streams.py   Unpacks a file into blocks of lines.
rows.py      Picks the reader in formats/, which makes batches of Arrow columns.
groups.py    Labels each row. Times go through moments.py.
tally.py     Adds the rows to their sketches, and accounts for the rest.
"""
