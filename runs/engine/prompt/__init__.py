"""What the model is sent: its messages, how they are fitted to its context, and their log."""
