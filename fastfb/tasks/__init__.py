"""Goals, constraints and the tasks made of them."""

DEFAULT_DISCOUNT = 0.99
