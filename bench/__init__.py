"""Benchmarks, and the plain baselines that they compare with."""
