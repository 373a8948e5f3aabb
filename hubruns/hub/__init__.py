"""The only part that uses the network: listing, download, quota and publishing."""

import warnings

# huggingface_hub imports this, and in a notebook without widgets it warns of a bar that we never draw.
with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "IProgress not found")
    import tqdm.auto  # noqa: F401
