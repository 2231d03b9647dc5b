"""Measuring policies in the simulator."""
