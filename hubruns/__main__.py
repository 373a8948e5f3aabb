"""`python -m hubruns`, for where the script is not on the PATH."""

from hubruns.cli.main import main

if __name__ == "__main__":
    main(prog_name="hubruns")
