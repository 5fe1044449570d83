"""The same check on a Dask cluster, whose machines share no disk with this one."""
