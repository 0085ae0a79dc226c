"""`python -m oftrack_model` is the `oftrack` command."""

from oftrack_model.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
