"""Open datasets, fetched once and checked against their published checksums."""

import json
from pathlib import Path

from hedgerow.contracts import InputError
from hedgerow.data.cache import cache_folder
from hedgerow.progress import progress, say

_BY_HAND = "Download the data yourself, and give its path with --data."


def download_from_zenodo(record: str, name: str, site: str = "https://zenodo.org") -> Path:
    """A file of a Zenodo record, checked against the checksum that the record gives."""
    listing = download(f"{site}/api/records/{record}", f"zenodo-{record}.json", None)
    try:
        checksums = {f["key"]: f["checksum"] for f in json.loads(listing.read_bytes())["files"]}
        checksum = checksums[name]
    except (ValueError, KeyError, TypeError) as error:
        listing.unlink()
        raise InputError(f"Zenodo gave no checksum for {name}. {_BY_HAND}") from error
    return download(f"{site}/records/{record}/files/{name}?download=1", name, checksum)


def download(url: str, name: str, checksum: str | None) -> Path:
    """The file at `url`, kept in the cache as `name`. `checksum` is like `sha256:9f86...`."""
    import pooch

    folder = cache_folder("downloads")
    pooch.get_logger().setLevel("WARNING")
    if not (folder / name).exists():
        say(f"Downloading {url} to {folder / name}.")
    try:
        # Pooch needs a bar that has a total, and then sets the real one.
        with progress(f"Downloading {name}", 2**20, "B") as bar:
            fetch = pooch.HTTPDownloader(progressbar=bar, chunk_size=2**16)
            return Path(pooch.retrieve(url, checksum, name, folder, downloader=fetch))
    except OSError as error:
        raise InputError(f"Cannot download {url} ({type(error).__name__}). {_BY_HAND}") from error
    except ValueError as error:
        raise InputError(
            f"What came from {url} does not match its checksum, and was deleted: it may be a "
            f"sign-in page, or cut short. {_BY_HAND}"
        ) from error
