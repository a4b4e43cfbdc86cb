"""Batched learning tasks. An episode that ends is restarted by the next step, which ignores its action."""
