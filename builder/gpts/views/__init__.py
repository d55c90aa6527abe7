"""The pages on which GPTs are listed, edited and shared."""
