"""Rows in, cases out: JSONL, Parquet, tables in memory, and selection."""
