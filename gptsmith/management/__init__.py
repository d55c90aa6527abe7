"""The home of the `gptsmith` command's subcommands, where Django looks for them."""
