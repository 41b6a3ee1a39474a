"""A seeded fuzzer for everything that soilcast reads: `python -m fuzz --help`."""
