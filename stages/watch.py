"""See whether the files of the user's own classes have changed."""

from captioning.workspace.watching import refresh_watched
from stages.common import run


def main(cell: str) -> None:
    refresh_watched()


if __name__ == "__main__":
    run("watch", main)
