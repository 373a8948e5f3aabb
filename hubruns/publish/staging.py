"""A run as it will be in the repo: scrubbed logs and the chosen policy, in a temporary folder.

The card is made from this folder, so it describes what is sent.
"""

import json
import posixpath
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from hubruns.analyze.diagnosis import judged
from hubruns.core import limits
from hubruns.core.errors import BadFileError, Message, RefusedError
from hubruns.core.files import Kind, RunFiles, RunLayout, policy_name
from hubruns.core.hashes import sha256
from hubruns.core.repo import FileHash, equal_files
from hubruns.core.run import Run
from hubruns.parse import text
from hubruns.parse.mlagents.configuration import load_document
from hubruns.parse.mlagents.file_names import WEIGHT_ENDINGS
from hubruns.parse.mlagents.run import parse_run
from hubruns.parse.onnx_external import DATA_ENDING, join_external_data
from hubruns.publish.card_draft import read_readme
from hubruns.publish.run_folder import CONFIG_JSON, RunFolder
from hubruns.publish.scrubbing import Scrubber, personal_files
from hubruns.publish.written import LeftOutFile, PersonalFile
from hubruns.report.card.readme import README
from hubruns.report.trainer_configuration import configuration_document
from hubruns.sources.policy_files import LFS_POINTER, POLICY_ENDINGS, is_checkpoint


class StagedRun:
    """The files of one push, prepared below `scratch`. With `as_is` the logs are not scrubbed.

    Attributes:
        path: The folder with the copies of the logs and policies. Other files are sent from where they are.
        files: The file to send for each path in the repo, apart from the README.
        readme: The README of the run's folder, or nothing.
        run: The run, as read from the copies.
        personal: The files that hold a home path, a host name or a token, as they are sent.
    """

    def __init__(self, folder: RunFolder, scratch: Path, as_is: bool) -> None:
        self.folder = folder
        self.path = scratch / folder.path.resolve().name
        self.files = {name: folder.path / name for name in folder.files}
        self.readme = read_readme(folder.path / README) if self.files.pop(README, None) else b""
        self.left_out = list(folder.left_out)
        self.notes: list[str] = []
        self._as_is = as_is
        self._logs: dict[str, Kind] = {}
        self._copy_policies()
        self._copy_logs()
        self.run = self._read()
        self._write_config_json()
        self.personal = tuple(personal_files({**self.files, README: self.readme}, folder.hosts))

    def use_checkpoint(self, behavior: str, checkpoint: str) -> None:
        """Send the file `checkpoint` as the behavior's policy, and its `.pt` file as `checkpoint.pt`."""
        policy, resumed = f"{behavior}{Path(checkpoint).suffix}", f"{behavior}/checkpoint.pt"
        self.files[policy] = shutil.copyfile(self.files[checkpoint], self.path / policy)
        self.notes.append(f"{checkpoint} is published as {policy}.")
        if trainer_state := self.files.get(f"{checkpoint.rpartition('.')[0]}.pt"):
            self.files[resumed] = trainer_state
        elif resumed in self.files:
            self.notes.append("It has no .pt file, so a resumed training goes on from the last checkpoint.")
        self.run = self._read()

    def refuse_discarded_policy(self) -> None:
        """Refuse if a behavior's policy is older than its logged training, and nothing took its place."""
        run = self.folder.run
        for behavior in run.behaviors:
            if (old := policy_name(behavior.name, run.discarded)) and old not in self.files:
                fix = Message(
                    "This training saved nothing. Train again, and let it end or stop it with Ctrl-C."
                )
                if behavior.checkpoints:
                    fix = Message(
                        "Push with --checkpoint {}, or resume the training until it exports a policy.",
                        behavior.checkpoints[-1].steps,
                    )
                raise RefusedError(
                    f"{self.folder.path / old} is of an earlier training, which was discarded, so the logs' "
                    "score is not its own.",
                    fix,
                )

    def refusals(self) -> Iterator[RefusedError]:
        """Yield an error for each file that would leak a token or, unless the user chose so, a home path."""
        for file in self.personal:
            if "token" in file.holds:
                yield RefusedError(
                    f"{file.path} holds a Hugging Face token, which anyone who reads the repo could use.",
                    "Take the token out of that file, or the file out of the folder.",
                )
            elif "home path" in file.holds and not self._as_is and file.path not in self.folder.included:
                yield _home_path_refusal(file)

    def _copy_policies(self) -> None:
        """Stage copies of the policies. Refuse if there is none, or one is empty or an LFS pointer.

        External weights are put inside their policies, so that each is one file that loads.
        """
        data_files = {name: self.files.pop(name) for name in list(self.files) if name.endswith(DATA_ENDING)}
        policies = [name for name in self.files if name.endswith(POLICY_ENDINGS)]
        if not policies:
            self.refuse_discarded_policy()
            unsent = next((file for file in self.left_out if file.path.endswith(POLICY_ENDINGS)), None)
            if unsent:
                raise RefusedError(
                    f"{self.folder.path} has no policy to send but {unsent.path}.", unsent.reason
                )
            fix = "Let the trainer end, or stop it with Ctrl-C, and it exports one. Or copy the file back."
            for each in self.folder.run.findings:
                if each.code == "export-failed":
                    fix = f"{each.message} {each.advice} [{each.code}]"
            raise RefusedError(f"{self.folder.path} holds no policy: there is no .onnx file in it.", fix)
        for name in policies:
            with self.files[name].open("rb") as file:
                start = file.read(len(LFS_POINTER))
            if start == LFS_POINTER:
                raise RefusedError(
                    f"{name} is a Git LFS pointer, not a policy.",
                    f"Run `git lfs pull` in {self.folder.path}.",
                )
            if not start:
                raise RefusedError(f"{name} is empty, so it is no policy.", "Copy it again, or remove it.")
            self._copy_policy(name, data_files)
        if data_files:
            self.notes.append("The weights in the .onnx.data files are sent inside their .onnx files.")

    def _copy_policy(self, name: str, data_files: Mapping[str, Path]) -> None:
        """Stage one policy. Without its external weights a checkpoint is left out, and any other refused."""

        def read(path: str) -> bytes | None:
            file = data_files.get(posixpath.join(posixpath.dirname(name), path))
            return text.read(file, limits.POLICY_BYTES) if file else None

        try:
            joined = join_external_data(self.files[name].read_bytes(), read)
        except BadFileError as error:
            if not is_checkpoint(name):
                raise RefusedError(f"{name} {error.cause}", error.fix) from None
            del self.files[name]
            self.left_out.append(LeftOutFile(name, f"It {error.cause}"))
        else:
            self.files[name] = self._new_file(name)
            self.files[name].write_bytes(joined)

    def _copy_logs(self) -> None:
        """Copy the logs into the staging folder, scrubbed unless `as_is`. An unreadable one is left out."""
        folder = self.folder
        scrubber = Scrubber(folder.hosts, [behavior.name for behavior in folder.run.behaviors])
        names = {name: name for name in folder.logs} if self._as_is else scrubber.names(folder.logs.items())
        for name, kind in folder.logs.items():
            source, target = folder.path / name, self._new_file(names[name])
            try:
                if self._as_is:
                    shutil.copyfile(source, target)
                elif kind != "events":
                    target.write_bytes(scrubber.document(source, kind))
                else:
                    with source.open("rb") as original, target.open("wb") as copy:
                        if not scrubber.events(original, copy):
                            self.notes.append(f"{name} is damaged. Only its readable records are sent.")
            except BadFileError as error:
                target.unlink(missing_ok=True)
                self.left_out.append(LeftOutFile(name, f"It {error.cause} --as-is sends it unscrubbed."))
            else:
                self.files[names[name]], self._logs[names[name]] = target, kind

    def _read(self) -> Run:
        """Parse the copies. As in a repo, config.json counts only where there is no configuration.yaml."""
        logs = dict(self._logs)
        if list(logs.values()).count("configuration") > 1:
            logs.pop(CONFIG_JSON, None)
        weights = frozenset(name for name in self.files if name.endswith(WEIGHT_ENDINGS))
        layout = RunLayout("", tuple(sorted(logs.items())), weights)
        hashes = {
            name: FileHash(sha256(self.files[name]), self.files[name].stat().st_size) for name in weights
        }
        equal = equal_files(sorted(weights), hashes)
        return judged(parse_run(RunFiles(self.folder.run.name, self.path, layout, equal_weights=equal), Run))

    def _write_config_json(self) -> None:
        """Write the configuration as JSON, as `mlagents-push-to-hf` does.

        A killed trainer leaves no configuration.yaml, so the settings in its event files take that place.
        """
        document = {} if CONFIG_JSON in self.files else configuration_document(self.run)
        for name, kind in self._logs.items():
            if kind == "configuration" and name != CONFIG_JSON:
                try:
                    document = load_document(text.decode(text.read(self.files[name], limits.YAML_BYTES)))
                    break
                except BadFileError:  # The run has a finding that says so, which the push repeats.
                    continue
        if document:
            self.files[CONFIG_JSON] = self._new_file(CONFIG_JSON)
            self.files[CONFIG_JSON].write_text(json.dumps(document, default=str, skipkeys=True))
            self.left_out = [file for file in self.left_out if file.path != CONFIG_JSON]

    def _new_file(self, name: str) -> Path:
        """Return the staging path for `name`, creating its parent folders."""
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        return self.path / name


def _home_path_refusal(file: PersonalFile) -> RefusedError:
    if file.path.endswith(".onnx"):
        fix = (
            "Its exporter recorded source paths. Install a torch older than 2.9, run mlagents-learn with "
            "--resume until it exports, and move the earlier checkpoints out of the folder"
        )
    else:
        fix = "Take the path out of that file, or the file out of the folder"
    return RefusedError(
        f"{file.path} holds the path of a home folder, which names its owner.",
        Message("{}. --as-is publishes it anyway.", fix),
    )
