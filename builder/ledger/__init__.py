"""The ledger of tokens used, which budgets and usage figures read."""
