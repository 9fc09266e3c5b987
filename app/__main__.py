"""`python -m app` is the `motley` command."""

from app.cli import main

if __name__ == "__main__":
    main()
