"""What must be installed for playing: a build, found and identified here, and the optional packages."""

import hashlib
import os
import re
import sys
from collections.abc import Iterable, Sequence
from importlib import metadata
from pathlib import Path

from hubruns.core.errors import HubrunsError, Message
from hubruns.core.hashes import sha256

_SUFFIXES = (".x86_64", ".x86", ".app", ".exe")
_SCRIPT = ".py"
# A running build writes timers and demonstrations into its own data folder.
_WRITTEN_FOLDERS = ("ML-Agents", "Demonstrations")
# The game's code lies beside the executable in a build that was made with IL2CPP.
_COMPILED_CODE = ("GameAssembly.so", "GameAssembly.dll")
_HASH_DIGITS = 12
# The modules that a line of Python imports, or imports from.
_IMPORTED = re.compile(r"^\s*(?:from\s+([\w.]+)\s+import|import\s+([\w., ]+))", re.MULTILINE)
# A script's variables and substitutions, and its words: bare, or in quotes. A larger file is no wrapper.
_VARIABLE = re.compile(r"\$\{[^}]*\}|\$\([^)]*\)|\$\w+")
_WORDS = (re.compile(r"[\w./~@+-]+"), re.compile(r"[\"']([^\"'\n\0]+)(?=[\"'])"))
_WRAPPER_BYTES = 100_000
PORT_FLAG = "--mlagents-port"
_PLAY_PACKAGES = ("grpcio", "onnx", "onnxruntime")


def find_executable(build: Path) -> Path:
    """Find the file to launch. `build` is that file with or without its suffix, its folder, or a `.app`.

    It may also be a Python script that speaks Unity's protocol, as the demo does.
    Raises HubrunsError unless there is exactly one, and it can be executed.
    """
    named = [path for suffix in _SUFFIXES if (path := Path(f"{build}{suffix}")).exists()]
    if build.is_file() or (build.is_dir() and build.suffix == ".app"):
        found = [build]
    else:
        found = named[:1] or _executables_in(build)
    if len(found) == 1 and found[0].is_dir():
        found = _files_in(found[0] / "Contents/MacOS")
    if not found:
        raise HubrunsError(
            f"There is no Unity build at {build}.",
            Message("Give --build the executable (.x86_64, .app or .exe) or the folder that holds it."),
        )
    if len(found) > 1:
        names = ", ".join(path.name for path in found[:5])
        raise HubrunsError(
            f"{build} holds several executables: {names}.", Message("Give --build one of them.")
        )
    if found[0].suffix == ".zip":
        raise HubrunsError(
            f"{build} is an archive.", Message("Unpack it, and give --build the executable inside.")
        )
    if found[0].suffix == ".onnx":
        raise HubrunsError(
            f"{build} is a policy, not a build.", Message("Give --build the game's executable.")
        )
    if found[0].suffix != _SCRIPT and not os.access(found[0], os.X_OK):
        raise HubrunsError(f"{found[0]} is not executable.", f'Run `chmod +x "{found[0]}"`.')
    return found[0]


def launch_command(executable: Path) -> list[str]:
    """Return the start of the command that runs a build. A script is run by this Python."""
    # A build is started in its own folder, where a relative path would no longer lead to it.
    path = str(executable.absolute())
    return [sys.executable, path] if executable.suffix == _SCRIPT else [path]


def identify_build(build: Path) -> str:
    """Return the build's name and the hash of its files, as in `Huggy@3fa9c1d2e4b5`.

    All games of one Unity version have the same executable, so the game's data is hashed too. A wrapper
    script's files include those of the games that it names.
    """
    executable = find_executable(build).resolve()
    whole = hashlib.sha256()
    try:
        for game in (executable, *_wrapped_games(executable)):
            for place, path in sorted(_game_files(game).items()):
                whole.update(os.fsencode(place) + b"\0" + sha256(path).encode())
    except OSError as error:
        raise HubrunsError(
            f"The build's file {error.filename} cannot be read: {error.strerror}.", "Unpack the build again."
        ) from None
    return f"{_game_name(executable)}@{whole.hexdigest()[:_HASH_DIGITS]}"


def check_game_is_identified(executable: Path, commands: Iterable[Sequence[str]]) -> None:
    """Raise HubrunsError if a wrapper has started a game whose files `identify_build` does not hash.

    `commands` are the command lines of the process that was launched, and of its descendants. A game written
    in Python may run from an installed package, which is never hashed.
    """
    real = executable.resolve()
    if _data_files(real):
        return
    known = {each.name for each in (executable, real, *_wrapped_games(real))}
    for command in commands:
        names = [Path(word).name for word in command]
        if PORT_FLAG in command and known.isdisjoint(names) and not _runs_module(names):
            raise HubrunsError(
                f"{executable} hides its game's files, so a rebuilt game would go unnoticed.",
                Message(
                    "Give --build the game's own executable, write its whole path in the wrapper, or make {} "
                    "a link to its data folder.",
                    executable.with_name(f"{executable.stem}_Data"),
                ),
            )


def _runs_module(command: Sequence[str]) -> bool:
    return command[0].lower().startswith("python") and "-m" in command


def _game_files(executable: Path) -> dict[str, Path]:
    """Index the files that make a game by their place in it."""
    code = [path for path in map(executable.with_name, _COMPILED_CODE) if path.is_file()]
    code += _imported_files(executable) if executable.suffix == _SCRIPT else ()
    beside = {f"../{path.relative_to(executable.parent).as_posix()}": path for path in code}
    return {"": executable, **beside, **_data_files(executable)}


def _wrapped_games(wrapper: Path) -> list[Path]:
    """Find the Unity executables and Python scripts that a script without a data folder names."""
    if wrapper.stat().st_size > _WRAPPER_BYTES or _data_files(wrapper):
        return []
    text = _VARIABLE.sub("", wrapper.read_text("utf-8", "replace"))
    # Unlike Path's methods, those of os.path take any text without raising.
    words = [os.path.expanduser(word) for pattern in _WORDS for word in pattern.findall(text)]  # noqa: PTH111
    # What follows a variable, as in "$HERE/Game.x86_64", is looked for beside the wrapper too.
    names = dict.fromkeys(each for word in words for each in (word, word.lstrip("/")))
    # The script may change to any folder that it names.
    folders = dict.fromkeys(filter(os.path.isdir, (wrapper.parent / name for name in ("", *names))))
    paths = (folder / name for folder in folders for name in names)
    files = dict.fromkeys(path.resolve() for path in filter(os.path.isfile, paths))
    return [path for path in files if path != wrapper and (path.suffix == _SCRIPT or _data_files(path))]


def _game_name(executable: Path) -> str:
    return executable.stem if executable.suffix in (*_SUFFIXES, _SCRIPT) else executable.name


def _executables_in(folder: Path) -> list[Path]:
    """List a folder's executables. If it holds nothing but one subfolder, list that one's."""
    entries = sorted(folder.iterdir()) if folder.is_dir() else []
    found = [
        path
        for path in entries
        if not path.name.startswith((".", "UnityCrashHandler"))
        and (path.suffix in _SUFFIXES or path.with_name(f"{path.name}_Data").is_dir())
    ]
    if not found and len(entries) == 1 and not entries[0].is_symlink():
        return _executables_in(entries[0])
    return found


def _files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.is_file())


def _data_files(executable: Path) -> dict[str, Path]:
    """Index the data folder's files by path, without hidden files and what a running build writes."""
    data = executable.with_name(f"{_game_name(executable)}_Data")
    if executable.parent.name == "MacOS":
        data = executable.parents[1]
    elif not data.is_dir():
        data = executable.with_name(f"{executable.stem}_Data")
    files: list[Path] = []
    for folder, folders, names in os.walk(data):
        folders[:] = [name for name in folders if name not in _WRITTEN_FOLDERS]
        files += (Path(folder, name) for name in names if not name.startswith("."))
    return {path.relative_to(data).as_posix(): path for path in files}


def _imported_files(script: Path) -> set[Path]:
    """Find the modules and packages beside a Python script that it names in an import, or that those do."""
    folder, found, unread = script.parent, {script}, [script]
    while unread:
        imported = _IMPORTED.findall(unread.pop().read_text("utf-8", "replace"))
        for name in set(re.findall(r"\w+", " ".join(map("".join, imported)))):
            new = {*folder.glob(f"{name}.py"), *folder.glob(f"{name}/**/*.py")} - found
            found |= new
            unread += new
    return found - {script}


def require_extras(cluster: bool) -> None:
    """Raise HubrunsError unless the extra `play`, or with `cluster` that extra, is installed."""
    extra = "cluster" if cluster else "play"
    for package in (*_PLAY_PACKAGES, "distributed") if cluster else _PLAY_PACKAGES:
        try:
            metadata.version(package)
        except metadata.PackageNotFoundError:
            raise HubrunsError(
                f"Playing needs {package}, which is not installed.",
                f'To get the extra `{extra}`, run `pip install ".[{extra}]"` in a clone of hubruns.',
            ) from None
