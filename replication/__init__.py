"""Makes docs/replication.md from the real data sets beside the checkout: `python -m replication`."""
