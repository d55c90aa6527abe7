"""What runs in the sandbox's process. It imports nothing else of ours."""
