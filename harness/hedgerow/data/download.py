"""Open datasets, fetched once and checked against their published checksums."""

from pathlib import Path

from hedgerow.contracts import InputError
from hedgerow.data.cache import cache_folder
from hedgerow.progress import progress, say


def download(url: str, name: str, checksum: str) -> Path:
    """The file at `url`, kept in the cache as `name`. `checksum` is like `sha256:9f86...`."""
    import pooch

    folder = cache_folder("downloads")
    pooch.get_logger().setLevel("WARNING")
    if not (folder / name).exists():
        say(f"Downloading {url} to {folder / name}.")
    by_hand = "Download it yourself, and give its path with --data."
    try:
        # Pooch needs a bar that has a total, and then sets the real one.
        with progress(f"Downloading {name}", 2**20, "B") as bar:
            fetch = pooch.HTTPDownloader(progressbar=bar, chunk_size=2**16)
            return Path(pooch.retrieve(url, checksum, name, folder, downloader=fetch))
    except OSError as error:
        raise InputError(f"Cannot download {url} ({type(error).__name__}). {by_hand}") from error
    except ValueError as error:
        raise InputError(
            f"What came from {url} does not match its checksum, and was deleted: it may be a "
            f"sign-in page, or cut short. {by_hand}"
        ) from error
