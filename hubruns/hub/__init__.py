"""The only package that uses the network: listing, downloading and writing to the Hub."""

import warnings
from pathlib import Path

from hubruns.core.errors import HubrunsError

# huggingface_hub imports this, and in a notebook without widgets it warns of a bar that we never draw.
with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "IProgress not found")
    import tqdm.auto  # noqa: F401

try:
    from huggingface_hub import constants
except ValueError as error:  # The client reads its settings when it is first imported.
    raise HubrunsError(
        f"The Hub's client rejects one of its HF_ environment variables: {error}.",
        "Correct it, or unset it. HF_HUB_DOWNLOAD_TIMEOUT and HF_HUB_ETAG_TIMEOUT take whole seconds.",
    ) from None


def assets_folder() -> Path:
    """Return huggingface_hub's assets cache, which HF_HOME and HF_ASSETS_CACHE move."""
    return Path(constants.HF_ASSETS_CACHE)
