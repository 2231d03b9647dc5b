"""The built-in worlds under Gymnasium's interface."""
