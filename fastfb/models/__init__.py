"""Pretrained models, and what solvers may ask of them."""
