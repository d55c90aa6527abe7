"""The kinds of evidence that a search adds up. Each module scores one, and `search` weighs them."""
