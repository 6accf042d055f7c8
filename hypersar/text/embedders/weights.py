"""Where pretrained weights are, and exactly which they are."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from hypersar.util.errors import HypersarError

BLOCK_BYTES, BLOCKS = 2**20, 64
HUB_SECONDS = 5
MODEL_SUFFIXES = (".bin", ".json", ".model", ".safetensors", ".txt")


@dataclass(frozen=True)
class Weights:
    """A local file or folder with a digest of it, or a Hugging Face repository with a commit.

    A model saved in format 1 has no `revision`, and takes what is there.
    """

    name: str
    is_local: bool
    revision: str | None = None

    def pinned(self, hub_file: str) -> "Weights":
        """Fix the revision to the one at hand. `hub_file` is any file of the repository."""
        if self.revision is not None:
            return self
        # The hub's cache keeps each file in a folder that is named after its commit.
        found = _digest(self.path()) if self.is_local else self.download(hub_file).parent.name
        return replace(self, revision=found)

    def path(self) -> Path:
        """Return the local file or folder, if it is still the same."""
        path = Path(self.name)
        if not path.exists():
            raise HypersarError(f"There are no pretrained vectors at {path}.")
        if self.revision is not None and _digest(path) != self.revision:
            raise HypersarError(
                f"{path} has changed since the model was fitted, and would give other answers. "
                "Put the earlier one back, or fit the model again."
            )
        return path

    def verified(self) -> "Weights":
        """Refuse weights that were replaced. Absent ones matter only once a word needs them."""
        if self.is_local and Path(self.name).exists():
            self.path()
        return self

    def download(self, file: str) -> Path:
        """Return a file of the repository, with no use of the network if it is cached."""
        import huggingface_hub as hub

        try:
            cached = hub.try_to_load_from_cache(self.name, file, revision=self.revision)
            if isinstance(cached, str):
                return Path(cached)
            return Path(hub.hf_hub_download(self.name, file, revision=self.revision))
        except Exception as error:  # The hub's errors share no narrower base.
            raise HypersarError(
                f"Could not fetch {file} of the Hugging Face model {self.name}: {error}\n"
                "Without the hub, give a local copy: emb=hf emb.name=FOLDER, or emb=fasttext "
                "emb.path=FILE."
            ) from error

    def has(self, file: str) -> bool:
        """Whether the model has a file. Only the hub's own "not found" shows that it has not."""
        if self.is_local:
            return (Path(self.name) / file).is_file()
        import huggingface_hub as hub

        cached = hub.try_to_load_from_cache(self.name, file, revision=self.revision)
        if cached is not None:
            return isinstance(cached, str)
        error = self.hub_error(file)
        is_absent = (
            isinstance(error, hub.errors.HfHubHTTPError) and error.response.status_code == 404
        )
        if error is not None and not is_absent:
            raise HypersarError(
                f"The hub did not say whether {self.name} has {file}, which decides how it is "
                f"pooled: {error}\nTry again, or for a plain encoder set emb.pooling=mean."
            ) from error
        # The hub's cache records either answer, so that a later fit needs no network.
        with suppress(HypersarError):
            self.download(file)
        return error is None

    def hub_error(self, file: str) -> Exception | None:
        """Ask the hub for a file, once and briefly. Return what went wrong, if anything did."""
        import huggingface_hub as hub

        try:
            url = hub.hf_hub_url(self.name, file, revision=self.revision)
            hub.get_hf_file_metadata(url, timeout=HUB_SECONDS)
        except Exception as error:  # The hub's errors share no narrower base.
            return error
        return None


def _digest(path: Path) -> str:
    """Digest all of a file up to 64 MB, and as much of a larger one, evenly spread."""
    files = [path]
    if path.is_dir():
        # sentence-transformers keeps its layers in numbered folders.
        inside = [*path.glob("*"), *path.glob("[0-9]_*/*")]
        files = sorted(file for file in inside if file.suffix in MODEL_SUFFIXES and file.is_file())
    digest = hashlib.sha256()
    for file in files:
        size = file.stat().st_size
        digest.update(str(size).encode())
        with file.open("rb") as opened:
            for start in range(0, size, max(BLOCK_BYTES, size // BLOCKS)):
                opened.seek(start)
                digest.update(opened.read(BLOCK_BYTES))
    return digest.hexdigest()[:16]
