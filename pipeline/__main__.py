"""The `cachetally` program, which `python -m cachetally` runs too."""

import gc

# Python's default makes a full search for cycles a tenth of the time that imports take.
ALLOCATIONS_PER_COLLECTION = 100_000


def run() -> None:
    gc.set_threshold(ALLOCATIONS_PER_COLLECTION)
    from .cli import main

    try:
        main(prog_name="cachetally")
    finally:
        gc.freeze()  # spares the last search, in a process that is ending anyway


if __name__ == "__main__":
    run()
