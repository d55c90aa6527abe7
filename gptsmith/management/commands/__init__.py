"""The subcommands of `gptsmith`, one to a module."""
