"""Reward-free transitions."""
