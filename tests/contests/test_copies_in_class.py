"""Copies in a gradebook and on a board of played scores: by weights, of earlier files, and from outside."""

import hashlib
import shutil

import pytest

from hubruns.results.episode_file import EPISODE_COLUMNS
from hubruns.sources.selection import select
from hubruns.sources.store.logs import Store
from tests.logs import EVENTS, STATUS, run_files, save
from tests.onnx_files import HARMLESS_EDITS, onnx_file

DAY = 86_400
POLICY = "Toy.onnx"


def run(number, policy=None, score=None):
    """A run whose event file is named as the trainer does, after the time of its first record."""
    files = run_files(score or 20 + number / 10, seed=1000 * number)
    files[events(number)] = files.pop(EVENTS)
    return {**files, POLICY: policy or onnx_file(number)}


def events(number, host="laptop.77.0"):
    return f"Toy/events.out.tfevents.{1_700_000_000 + 1000 * number}.{host}"


def without(files, *names):
    return {name: data for name, data in files.items() if name not in names}


def replaced(repo, files):
    repo.commit({**dict.fromkeys(repo.files), **files}, time=repo.head.time + DAY)


def read_into_store(*policies):
    """Leave policies in the store, as playing them does."""
    store = Store(select([], {}).store_folder)
    for data in policies:
        store.add_policy(hashlib.sha256(data).hexdigest(), lambda path, data=data: path.write_bytes(data))


@pytest.fixture
def grade(cli, tmp_path):
    """Grades these repos. `.marks` holds each row's mark and flags, and `.notes` its note."""

    def graded(*repos, options=(), **keywords):
        (tmp_path / "class.csv").write_text("\n".join(["Repo", *repos]))
        arguments = ("--env", "Toy", "--pass", "15", "--format", "json", *options)
        result = cli("grade", tmp_path / "class.csv", *arguments, **keywords)
        result.marks = [(each["passed"], *each["flags"]) for each in result.data["students"]]
        result.notes = [each["note"] for each in result.data["students"]]
        return result

    return graded


@pytest.fixture
def episodes(tmp_path):
    """Writes 40 episodes of each policy, all with its reward, and gives the option that names the file."""

    def write(rewards):
        lines = [",".join(EPISODE_COLUMNS)]
        for n, (data, reward) in enumerate(rewards.items()):
            policy = hashlib.sha256(data).hexdigest()
            lines += (
                f"run{n},Toy,Toy.onnx,,policy,0,{i},1,0,{reward},0,9,false,Toy,sampled,{policy}"
                for i in range(1, 41)
            )
        (tmp_path / "episodes.csv").write_text("\n".join(lines))
        return "--evaluations", tmp_path / "episodes.csv"

    return write


OUTSIDE_COPIES = {
    "exact": lambda files: files,
    "pushed with hubruns": lambda files: {**without(files, events(1)), events(1, "host"): files[events(1)]},
    "events renamed": lambda files: {**without(files, events(1), STATUS), events(7): files[events(1)]},
}


@pytest.mark.parametrize("copy", OUTSIDE_COPIES)
def test_a_copy_from_outside_the_class_is_found_without_fetching_the_tag(hub, grade, copy):
    hub.add("stranger/toy", run(1))
    hub.add("bystander/toy", run(2))
    hub.add("ann/toy", OUTSIDE_COPIES[copy](run(1)))
    hub.add("bob/toy", run(3))
    result = grade("ann/toy", "bob/toy")
    assert result.marks[0][:3] == ("review", "same-events", "same-policy") and result.marks[1] == ("yes",)
    assert (
        "same logs as stranger/toy, and the same policy file. That one was uploaded first" in result.notes[0]
    )
    assert not any("bystander" in request.path or request.path.endswith(".onnx") for request in hub.log)


def test_a_grading_with_nothing_new_asks_only_for_listings(hub, grade):
    hub.add("stranger/toy", run(1))
    hub.add("ann/toy", run(1))
    replaced(hub.add("bob/toy", run(2)), run(3))
    first = grade("ann/toy", "bob/toy")
    hub.log.clear()
    assert grade("ann/toy", "bob/toy").stdout == first.stdout
    assert {request.path for request in hub.log} <= {
        "/api/models",
        "/api/models/ann/toy",
        "/api/models/bob/toy",
    }
    assert grade("ann/toy", "bob/toy", options=["--offline"]).stdout == first.stdout


def test_a_student_whom_a_stranger_copied_or_who_has_two_repos_passes(hub, grade):
    hub.add("bob/first-try", run(2))
    hub.add("ann/toy", run(1))
    hub.add("stranger/toy", run(1))
    hub.add("stranger/bobs", run(2))
    hub.add("bob/toy", run(2))
    assert grade("ann/toy", "bob/toy").marks == [("yes",), ("yes",)]


YES, HELD, COPY = ("yes",), ("review", "not-compared"), ("review", "same-events", "same-policy")
TAG = r"/api/models(\?|$)"


def test_no_new_run_passes_while_the_tag_cannot_be_listed(hub, grade):
    hub.add("bob/toy", run(2))
    assert grade("bob/toy").marks == [YES]
    hub.add("stranger/toy", run(1))
    hub.add("ann/toy", run(1))
    hub.add("cy/toy", run(3, score=2))
    hub.fail(TAG, 503)
    result = grade("bob/toy", "ann/toy", "cy/toy", code=1)
    assert [mark[0] for mark in result.marks] == ["yes", "review", "no"] and result.marks[1] == HELD
    assert not result.data["complete"]
    hub.clear_faults()
    assert grade("bob/toy", "ann/toy").marks == [YES, COPY]


def test_an_unread_stranger_holds_up_only_later_runs_that_began_with_its_own(hub, grade):
    hub.add("zoe/toy", run(3))
    hub.add("stranger/toy", run(1))
    hub.add("stranger/zoes", run(3))
    hub.add("ann/toy", run(1))
    hub.add("bob/toy", run(2))
    hub.fail("stranger", 503)
    assert grade("zoe/toy", "ann/toy", "bob/toy", code=1).marks == [YES, HELD, YES]


@pytest.mark.parametrize("failing", ["zoe/toy", "zoe/toy/commits"])
def test_a_classmates_unread_repo_or_history_holds_up_what_was_pushed_after_its_creation(hub, grade, failing):
    hub.add("bob/toy", run(3))
    zoe = hub.add("zoe/toy", run(1))
    hub.add("ann/toy", run(2, onnx_file(1)))
    replaced(zoe, run(4))
    hub.fail(failing, 503)
    result = grade("bob/toy", "zoe/toy", "ann/toy", code=1)
    assert result.marks == [YES, ("review",) if failing == "zoe/toy" else YES, HELD]
    assert "zoe/toy" in result.stderr and "zoe" not in result.notes[2]
    hub.clear_faults()
    assert grade("bob/toy", "zoe/toy", "ann/toy").marks == [YES, YES, ("review", "same-policy")]


def test_an_outage_holds_up_no_run_that_was_compared_before_unless_a_classmate_is_new(hub, grade):
    hub.add("zoe/toy", run(1))
    hub.add("bob/toy", run(3))
    hub.add("ann/toy", run(2, onnx_file(1)))
    assert grade("bob/toy", "ann/toy").marks == [YES, YES]
    hub.fail(".", 503)
    assert grade("bob/toy", "ann/toy", code=1).marks == [YES, YES]
    hub.clear_faults()
    hub.fail("zoe/toy", 503)
    assert grade("zoe/toy", "ann/toy", code=1).marks == [("review",), HELD]


def test_the_unread_history_of_a_new_classmate_holds_up_a_run_that_was_compared_before(hub, grade):
    zoe = hub.add("zoe/toy", run(1))
    hub.add("ann/toy", run(2, onnx_file(1)))
    replaced(zoe, run(4))
    assert grade("ann/toy").marks == [YES]
    hub.fail("zoe/toy/commits", 503)
    assert grade("zoe/toy", "ann/toy", code=1).marks == [YES, HELD]


def test_a_comparison_that_an_outage_cut_short_stays_open_offline_and_is_made_up_for(hub, grade):
    hub.add("stranger/toy", run(1))
    hub.add("ann/toy", run(1))
    hub.fail("stranger", 503)
    assert grade("ann/toy", code=1).marks == [HELD]
    assert grade("ann/toy", options=["--offline"]).marks == [HELD]
    shutil.rmtree(select([], {}).store_folder / "repos")
    hub.clear_faults()
    assert grade("ann/toy").marks == [COPY]


def test_a_copy_whose_own_fetch_broke_off_does_not_pass_offline(hub, grade):
    hub.add("zoe/toy", run(1))
    hub.add("ann/toy", run(2, onnx_file(1)))
    hub.fail("/api/models/ann/toy/revision", 503)
    assert grade("zoe/toy", "ann/toy", code=1).marks == [YES, ("review",)]
    assert grade("zoe/toy", "ann/toy", options=["--offline"]).marks == [YES, HELD]


def test_an_original_that_comes_to_light_during_an_outage_is_not_ignored(hub, grade):
    hub.add("zoe/toy", run(1))
    hub.add("ann/toy", run(2, onnx_file(1)))
    hub.add("bob/toy", run(3, onnx_file(1)))
    assert grade("ann/toy", "bob/toy").marks[0] == YES
    hub.fail(TAG, 503)
    assert grade("zoe/toy", "ann/toy", code=1).marks[1] == ("review", "same-policy")


@pytest.mark.parametrize("edit", HARMLESS_EDITS)
def test_a_classmates_weights_are_found_in_a_file_that_was_read(hub, grade, edit):
    edited = HARMLESS_EDITS[edit](1)
    for number, (name, policy) in enumerate(
        {"zoe": onnx_file(1), "ann": edited, "bob": onnx_file(3)}.items()
    ):
        hub.add(f"{name}/toy", run(number, policy))
    read_into_store(onnx_file(1), edited, onnx_file(3))
    result = grade("zoe/toy", "ann/toy", "bob/toy")
    assert result.marks == [("yes",), ("review", "same-policy"), ("yes",)]
    assert "It has the same policy weights as zoe/toy. That one was uploaded first" in result.notes[1]


def test_local_policies_are_compared_by_their_weights(board, tmp_path):
    policies = {"ann": onnx_file(1), "bob": HARMLESS_EDITS["tensors renamed"](1), "cy": onnx_file(2)}
    for number, (name, policy) in enumerate(policies.items()):
        save(tmp_path / "class" / name, run(number, policy))
    assert [each["name"] for each in board(tmp_path / "class").data["sharing"]] == ["ann", "bob"]


def test_a_classmates_checkpoint_is_found_and_stays_its_authors(hub, grade, board):
    zoe = hub.add("zoe/toy", {**run(1), "Toy/Toy-5000.onnx": onnx_file(9)})
    hub.add("ann/toy", run(2, onnx_file(9)))
    assert [each["name"] for each in board("--env", "Toy").data["sharing"]] == ["ann/toy"]
    result = grade("zoe/toy", "ann/toy")
    assert result.marks == [("yes",), ("review", "same-policy")]
    assert "the same policy file as Toy/Toy-5000.onnx in zoe/toy." in result.notes[1]
    zoe.commit({POLICY: onnx_file(9)}, time=hub.now + DAY)
    assert ["same-policy" in mark for mark in grade("zoe/toy", "ann/toy").marks] == [False, True]


def test_an_earlier_commit_is_found_although_it_was_never_fetched(hub, grade):
    zoe = hub.add("zoe/toy", run(1))
    earlier = zoe.head.sha[:7]
    hub.add("ann/toy", run(2, onnx_file(1)))
    hub.add("bob/toy", run(1, onnx_file(3)))
    replaced(zoe, run(4))
    result = grade("zoe/toy", "ann/toy", "bob/toy")
    assert result.marks == [("yes",), ("review", "same-policy"), ("review", "same-events")]
    assert f"the same policy file as Toy.onnx in commit {earlier} of zoe/toy." in result.notes[1]
    assert f"the same event file as commit {earlier} of zoe/toy." in result.notes[2]


def test_the_ledger_has_an_earlier_policy_after_a_squash_and_the_loss_of_the_stored_repos(hub, grade):
    zoe = hub.add("zoe/toy", run(1))
    grade("zoe/toy")
    hub.add("ann/toy", run(2, onnx_file(1)))
    replaced(zoe, run(4))
    zoe.head.parent = None
    shutil.rmtree(select([], {}).store_folder / "repos")
    assert grade("zoe/toy", "ann/toy").marks == [("yes",), ("review", "same-policy")]


def test_a_backdated_copy_does_not_come_first_once_its_repo_was_seen_without_it(hub, grade):
    ann = hub.add("ann/toy", run(2))
    zoe = hub.add("zoe/toy", run(1))
    assert grade("zoe/toy", "ann/toy").marks == [("yes",), ("yes",)]
    ann.commit({**dict.fromkeys(ann.files), **run(1)}, time=zoe.head.time - 1)
    assert grade("zoe/toy", "ann/toy").marks == [("yes",), ("review", "same-events", "same-policy")]


def test_a_deleted_copy_that_only_the_ledger_has_does_not_flag_the_original(hub, grade):
    ann = hub.add("ann/toy", {"README.md": b""})
    hub.add("zoe/toy", run(1))
    ann.commit(run(1), time=hub.now + DAY)
    due = ["--due", "2023-11-20"]
    marks = grade("zoe/toy", "ann/toy", options=due).marks
    del hub.repos["ann/toy"]
    shutil.rmtree(select([], {}).store_folder / "repos")
    assert grade("zoe/toy", "ann/toy", options=due).marks == marks
    assert marks == [("yes",), ("review", "same-events", "same-policy")]


def test_a_push_that_renames_the_event_file_does_not_make_the_copy_first(hub, grade, board):
    zoe = hub.add("zoe/toy", run(1))
    hub.add("ann/toy", run(1))
    zoe.commit({events(1): None, events(1, "host"): run(1)[events(1)]}, time=hub.now + DAY)
    assert list(board("--env", "Toy").rows) == ["zoe/toy"]
    assert grade("zoe/toy", "ann/toy").marks == [("yes",), ("review", "same-events", "same-policy")]


def test_a_classmates_private_repo_is_not_named_in_a_note(hub, grade):
    hub.add("organiser/secret", {**run(1), "Toy/Toy-5000.onnx": onnx_file(9)}, private=True)
    hub.add("ann/toy", run(1))
    hub.add("bob/toy", run(2, onnx_file(9)))
    result = grade("organiser/secret", "ann/toy", "bob/toy", token="organiser")
    assert [mark[0] for mark in result.marks] == ["yes", "review", "review"]
    assert not any(word in note for note in result.notes[1:] for word in ("secret", "Toy-5000", "2023"))


def test_an_identical_file_without_logs_is_flagged(hub, grade, board, episodes):
    hub.add("zoe/toy", run(1))
    hub.add("ann/toy", {POLICY: onnx_file(1)}, tags=["ml-agents", "ML-Agents-Toy"])
    played = episodes({onnx_file(1): 20})
    rows = board("zoe/toy", "ann/toy", *played).rows
    assert {name: row["flags"] for name, row in rows.items()} == {"zoe/toy": [], "ann/toy": ["same-policy"]}
    assert grade("zoe/toy", "ann/toy", options=played).marks == [("yes",), ("review", "same-policy")]


def test_a_played_score_that_the_logs_cannot_explain_is_for_review(hub, grade, board, episodes):
    hub.add("ann/toy", run(1, score=3.0))
    hub.add("bob/toy", run(2, score=19.0))
    played = episodes({onnx_file(1): 20, onnx_file(2): 20})
    result = grade("ann/toy", "bob/toy", options=played)
    assert result.marks == [("review", "play-disagrees"), ("yes",)]
    assert "scored 20 in 40 episodes, while its training logs explain no more than 4." in result.notes[0]
    rows = board("ann/toy", "bob/toy", *played).rows
    assert {name: row["flags"] for name, row in rows.items()} == {
        "ann/toy": ["play-disagrees"],
        "bob/toy": [],
    }


def test_a_note_names_the_source_of_a_copy_even_once_it_is_deleted_and_never_the_copier(hub, grade):
    hub.add("zoe/toy", run(1))
    hub.add("ann/toy", run(1))
    due = ["--due", "2023-11-20"]
    original, copy = grade("zoe/toy", "ann/toy", options=due).notes
    assert original == "Another repo has some of the same files. This one was uploaded first."
    del hub.repos["zoe/toy"]
    assert grade("zoe/toy", "ann/toy").notes[1] == copy and "the same logs as zoe/toy" in copy
