"""A configuration that is loaded section by section equals what PyYAML makes of the whole."""

import pytest
import yaml

from hubruns.core.errors import BadFileError
from hubruns.parse.mlagents.configuration import load_document, parse_configuration

START = "behaviors:\n  Toy:\n    max_steps: 5\n"


@pytest.mark.parametrize(
    "rest",
    [
        "env_settings:\n  seed: 1\ndebug: false\n",
        "debug: true\ndebug: false\n",
        "env_args:\n- a\n- b: 1\n  c: 2\n",
        "first: &shared\n  seed: 1\nsecond: *shared\n",
        'note: "one\ndebug: two"\n',
        "note: {a: 1,\ndebug: 2}\n",
        "note: |\n  debug: 1\nno: 2\n",
        "<<:\n  behaviors: 1\n  debug: 2\n",
        "debug: false",
    ],
)
def test_sections_give_the_whole_document(rest):
    assert repr(load_document(START + rest)) == repr(yaml.safe_load(START + rest))


def test_an_error_in_a_later_section_has_its_line_in_the_file():
    with pytest.raises(BadFileError, match="line 5"):
        load_document(START + "env_settings:\n  seed: a: b\n")


def test_runs_that_share_a_section_share_no_settings():
    content = START + "env_settings:\n  env_args:\n  - a\n"
    parse_configuration(content).settings["env_settings.env_args"].append("b")
    assert parse_configuration(content).settings["env_settings.env_args"] == ["a"]
