"""Cases in and out: source JSONL, Parquet, the Hub, and selection."""
