"""The `oftrack` command, a file per subcommand."""
