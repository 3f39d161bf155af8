"""The input as a stream of blocks, worked on by threads or by a Dask cluster."""
