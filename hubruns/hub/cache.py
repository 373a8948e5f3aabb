"""The former place of `assets_folder`."""

from hubruns.hub import assets_folder as assets_folder
