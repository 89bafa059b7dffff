"""A bar for the reading of images, which can take an hour."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

# For each site in this process, the images read and their number. An actor has no terminal, so
# whoever waits for it asks for these.
images_read: dict[str, tuple[int, int]] = {}


@contextmanager
def image_bar(site: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function that shows how many of how many images are read, if on a terminal."""
    from rich.console import Console
    from rich.progress import (
        BarColumn,
        MofNCompleteColumn,
        Progress,
        TextColumn,
        TimeRemainingColumn,
    )

    console = Console(stderr=True)
    label = TextColumn("Reading the images of {task.description}", markup=False)
    columns = (label, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(site, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total or None)


def with_progress(site: str, images: Sequence[Path]) -> Iterator[Path]:
    with image_bar(site) as show:
        for done, image in enumerate(images):
            images_read[site] = done, len(images)
            show(done, len(images))
            yield image
