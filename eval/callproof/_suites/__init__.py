"""Other people's benchmarks, turned into cases."""
