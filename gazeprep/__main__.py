"""The entry point of the `gazeprep` process."""

from gazeprep.core.process import tune_own_process


def start() -> None:
    tune_own_process()
    from gazeprep.cli import main  # The tuning must come before any library loads.

    main()


if __name__ == "__main__":
    start()
