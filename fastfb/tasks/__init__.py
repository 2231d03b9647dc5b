"""Goals, constraints and the tasks made of them."""
