"""Search by meaning: the embedders, and the job that gives each passage its vector."""
