"""Downloads the papers' graphs from their publishers, at pinned commits and with checksums."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pooch

from experiments import converters
from jaxgraphgen.errors import InputError

_GITHUB_URL = "https://raw.githubusercontent.com"
_PLANETOID_PATH = "kimiyoung/planetoid/af6abf468a772cc055bec88c52e4d6f51b7c37e3/data"
_NETGAN_PATH = "danielzuegner/netgan/b0d267997813e9da16b19fe16feefc5773a3dc42/data"
_SHADOWCAST_PATH = "wesleyjtann/shadowcast/503ceb98be8f7113181e24e39104528963facefd/data"


@dataclass(frozen=True)
class DatasetSource:
    """Where a dataset is published.

    Attributes:
        url_path: The path of its directory on the server.
        file_names: The files to download; each has an entry in checksums.txt.
        convert_fn: Converts the directory of downloaded files to tables.
    """

    url_path: str
    file_names: tuple[str, ...]
    convert_fn: Callable[[Path], converters.Tables]


def _build_planetoid_source(name: str) -> DatasetSource:
    suffixes = ("allx", "ally", "tx", "ty", "graph", "test.index")
    file_names = tuple(f"ind.{name}.{suffix}" for suffix in suffixes)
    return DatasetSource(_PLANETOID_PATH, file_names, partial(converters.convert_planetoid, name))


SOURCES = {
    **{name: _build_planetoid_source(name) for name in ("cora", "citeseer", "pubmed")},
    "cora-ml": DatasetSource(_NETGAN_PATH, ("cora_ml.npz",), converters.convert_cora_ml),
    "enron": DatasetSource(
        _SHADOWCAST_PATH, ("Enron_messages.csv", "Enron_DeptList.csv"), converters.convert_enron
    ),
    "eucore-top": DatasetSource(
        _SHADOWCAST_PATH, ("EU-core-join.csv",), converters.convert_eucore_top
    ),
}


def download_dataset(
    name: str, cache_directory: Path | None = None, base_url: str = _GITHUB_URL
) -> Path:
    """Downloads a dataset and converts it to CSV tables, unless it is already cached.

    Args:
        name: A key of `SOURCES`.
        cache_directory: Holds the downloads and the tables. By default it is in the user's cache.
        base_url: The server's URL, without a trailing slash.

    Returns:
        The directory of the tables. It is created atomically.

    Raises:
        InputError: `name` has no source, a download failed, or a checksum does not match.
    """
    if name not in SOURCES:
        raise InputError(
            f"{name} cannot be downloaded (only {', '.join(SOURCES)} can). "
            f"Set JAXGRAPHGEN_DATA to a directory that contains {name}/edges.csv."
        )
    cache_directory = cache_directory or Path(pooch.os_cache("jaxgraphgen")) / "datasets"
    dataset_directory, download_directory = cache_directory / name, cache_directory / "published"
    if not dataset_directory.exists():
        _fetch_files(SOURCES[name], download_directory, base_url)
        tables = SOURCES[name].convert_fn(download_directory)
        with tempfile.TemporaryDirectory(dir=cache_directory) as temporary_directory:
            staging_directory = Path(temporary_directory, name)
            staging_directory.mkdir()
            for stem, table in tables.items():
                table.to_csv(staging_directory / f"{stem}.csv", index=False)
            staging_directory.rename(dataset_directory)
    return dataset_directory


def _fetch_files(source: DatasetSource, directory: Path, base_url: str) -> None:
    fetcher = pooch.create(directory, f"{base_url}/{source.url_path}/")
    fetcher.load_registry(Path(__file__).with_name("checksums.txt"))
    for file_name in source.file_names:
        try:
            fetcher.fetch(file_name)
        except (OSError, ValueError) as error:  # a connection error; a checksum mismatch
            raise InputError(f"Could not download {fetcher.get_url(file_name)}: {error}") from error
