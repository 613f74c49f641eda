"""`python -m fmolib` is `fmo`, for launchers such as torchrun."""

from fmolib.cli import main

if __name__ == "__main__":
    main()
