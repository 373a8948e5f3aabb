"""The kind of a log that is given by itself, told by its content."""

from pathlib import Path

from hubruns import limits
from hubruns.errors import BadFileError
from hubruns.model.files import Kind
from hubruns.parse import jsonfile, text
from hubruns.parse.configuration import SECTIONS
from hubruns.parse.events import is_event_file
from hubruns.parse.status import is_status
from hubruns.parse.timers import is_timers, parse_timers


def sniff(path: Path) -> Kind:
    """Which log a file is. Raises `BadFileError` if it is none."""
    try:
        with path.open("rb") as file:
            if is_event_file(file.read(12)):
                return "events"
    except OSError as error:
        raise text.unopened(error) from error
    data = text.read(path, limits.JSON_BYTES)
    content = text.decode(data)
    text.reject_impostor(content)
    if any(line.lstrip().startswith(tuple(f"{s}:" for s in SECTIONS)) for line in content.splitlines()):
        return "configuration"
    if "{" in content or "[" in content:
        document = jsonfile.load(data)
        if is_timers(document):
            parse_timers(data)  # Refuses the Unity player's.
            return "timers"
        if is_status(document):
            return "status"
        if any(section in document for section in SECTIONS):
            return "configuration"
    raise BadFileError(
        "is not an ML-Agents log.", "Give a run's folder, or its status, timers, configuration or event file."
    )
