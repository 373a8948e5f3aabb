"""The largest input that hubruns accepts. docs/limits.md sets each beside the size of real files."""

MB = 1_000_000

JSON_BYTES = 4 * MB
YAML_BYTES = MB // 2
NESTING = 100
YAML_NODES = 100_000
EVENT_RECORD_BYTES = 16 * MB
EVENT_FILE_BYTES = 1_000 * MB
BEHAVIORS = 100
REPO_FILES = 2_000
REPO_BYTES = 2_000 * MB
README_BYTES = 2 * MB
ROSTER_BYTES = 16 * MB
MATCH_BYTES = 200 * MB
PLAYERS = 12_000
