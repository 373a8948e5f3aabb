"""The table of codes: every finding, flag and reason for being unranked, with its meaning and its effects.

To add a finding, add its entry to `CODES`, and yield `finding(code, ...)` from the module of its subject in
`analyze.findings`. Boards, gradebooks, cards, comparisons and sites take the rest from here.
`python -m tests.manual` then updates the manual's tables.
"""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Literal, NamedTuple

from hubruns.core.run import Finding, Severity


class Code(NamedTuple):
    """What a code means and does. One code can be a finding, a flag and an unranked reason at once.

    Attributes:
        meaning: A sentence about the run. For a flag, this is the text of a board's legend.
        severity: Makes the code a finding, and is its usual severity.
        flag: Makes the code a flag, of boards and gradebooks or of gradebooks alone. A finding that is a
            board flag is put on the row of every run that has it.
        unranked: Makes the code a reason for which a run has no row.
        provisional_for: The name of the metric on whose boards the flag makes a row provisional.
        skews_score: Whether the flag says that windows which do not tell how training went moved the score.
            It makes a row provisional, and is left off rows whose value is not a mean of logged windows.
        review: Whether the flag turns a passing mark into `review`.
        bars_leader: Whether the flag keeps a run from being a leader or a peer in `advise` and on sites.
        student_fix: What a gradebook tells a student to do about the flag.
        on_card: Whether a model card shows the finding although it is a note. It shows all graver ones.
        score_doubt: Why the finding keeps the score out of a card's headline and its `model-index`.
        unfair: Why the finding makes a comparison unfair, in words that follow the names of the runs.
        explains_no_score: Whether the finding's message is the reason given for a missing score.
        hidden_while_running: Whether the finding is dropped while the trainer is still writing the logs.
        event_damage: Whether the finding means that event data was lost.
        visitor_reason: What a site says in place of the unranked run's own reason.
        visitor_fix: What a site says in place of its own fix, which may be a step for the organiser. It is
            "" if there is nothing to do.
    """

    meaning: str
    severity: Severity | None = None
    flag: Literal["board", "gradebook"] | None = None
    unranked: bool = False
    provisional_for: Literal["reward", "elo"] | None = None
    skews_score: bool = False
    review: bool = True
    bars_leader: bool = False
    student_fix: str | None = None
    on_card: bool = False
    score_doubt: str | None = None
    unfair: str | None = None
    explains_no_score: bool = False
    hidden_while_running: bool = False
    event_damage: bool = False
    visitor_reason: str | None = None
    visitor_fix: str | None = None


TRAIN_ON = "Train on with --resume, and upload it again."
UPLOAD_RUN_LOGS = "Upload the run's whole folder, with run_logs/."
_UPLOAD_AGAIN = "Upload the whole results folder again."
_TRAIN_AS_GIVEN = "Train with the environment as it was given."
# The score pools the last tenth of the steps, and a resume begins with another first window.
_TRAIN_PAST = "Train on with --resume for a fifth more steps, and upload it again."
_ASK_TO_EVALUATE = "Keep its policy file in the repo, and ask the organiser to evaluate it."

# Legends list flags in this order, and comparisons their warnings.
_TABLE = {
    # Flags, and findings that affect boards or comparisons.
    "claim-differs": Code(
        "The card claims a reward that the logs cannot explain.",
        flag="board",
        student_fix="Correct the card. The card command writes one from the logs.",
    ),
    "parameters-differ": Code(
        "Its environment parameters differ from most, so rewards may not compare.",
        flag="board",
        bars_leader=True,
        student_fix=_TRAIN_AS_GIVEN,
    ),
    "lesson-differs": Code(
        "It ended in an earlier lesson than most other runs, so its task may be easier.",
        flag="board",
        bars_leader=True,
        student_fix="Train on with --resume until it reaches the last lesson.",
    ),
    "signal-differs": Code(
        "It is scored on group reward where most are not, or the reverse.",
        flag="board",
        bars_leader=True,
        student_fix=_TRAIN_AS_GIVEN,
    ),
    "short-of-budget": Code(
        "It stopped before the step at which runs are scored.",
        flag="board",
        review=False,
        student_fix=TRAIN_ON,
    ),
    "earlier-policy": Code(
        "Its policy is an earlier checkpoint, and has the score of that step.", flag="board", review=False
    ),
    "initialized-from": Code(
        "It began from another run's weights, so its steps understate its training.",
        "note",
        flag="board",
        bars_leader=True,
        student_fix="Tell your instructor whose weights those were.",
        on_card=True,
        unfair="began from another run's weights, so the steps understate the training",
    ),
    "settings-changed": Code(
        "Its settings changed between launches.",
        "note",
        on_card=True,
        unfair="changed settings on resuming, and those at the scored step decide the group",
    ),
    "stale-status": Code(
        "Its curves run past its last saved model.",
        "warning",
        flag="board",
        student_fix="Resume it, stop it with one Ctrl-C so that it saves, and upload it again.",
    ),
    "episodes-stopped": Code(
        "Its training went on while no episode ended, so its logged score is from earlier.",
        "warning",
        flag="board",
        provisional_for="reward",
        bars_leader=True,
        score_doubt="Episodes later stopped ending, so it does not measure the final policy.",
        unfair="trained on while no episode ended",
    ),
    "untrained": Code(
        "It stopped before its first policy update, so its score is that of random play.",
        flag="board",
        provisional_for="reward",
        bars_leader=True,
        student_fix=TRAIN_ON,
    ),
    "resume-dip": Code(
        "An outlying first window after a resume moved its score.",
        "note",
        flag="board",
        skews_score=True,
        student_fix=_TRAIN_PAST,
        on_card=True,
        score_doubt="The first window after a resume moved it.",
        unfair="had the score moved by the first window after a resume",
    ),
    "inference-score": Code(
        "A launch that learned nothing, as with --inference, moved its score.",
        "note",
        flag="board",
        skews_score=True,
        student_fix=_TRAIN_PAST,
        on_card=True,
        score_doubt="A launch that learned nothing moved it.",
        unfair="had the score moved by a launch that learned nothing",
    ),
    "sources-disagree": Code(
        "Its events, timers and checkpoints give scores that do not agree.",
        "warning",
        flag="board",
        bars_leader=True,
        student_fix="Upload one run's logs as the trainer wrote them.",
        score_doubt="The run's other logs do not bear it out.",
    ),
    "inconsistent-logs": Code(
        "Its logs hold values that no trainer writes.",
        "warning",
        flag="board",
        bars_leader=True,
        student_fix="Upload the logs as the trainer wrote them.",
        score_doubt="The logs contradict themselves.",
    ),
    "same-events": Code(
        "Another run shares some of its event data, and may have had it first.",
        flag="board",
        bars_leader=True,
    ),
    "same-policy": Code(
        "Another run has the same policy file or weights, and may have had them first.",
        unranked=True,
        visitor_fix="Enter a policy of your own.",
        flag="board",
        bars_leader=True,
    ),
    "no-policy": Code("Its repo has no policy file beside its logs.", flag="board", unranked=True),
    "elo-ends-early": Code(
        "Its ELO was no longer logged well before training ended.",
        "warning",
        flag="board",
        provisional_for="elo",
    ),
    "self-play": Code(
        "It plays both teams, so its reward does not tell how strong it is. Matches do.",
        flag="board",
        unranked=True,
    ),
    "elo-reset": Code("Its ELO was reset when training was resumed.", "warning", flag="board", review=False),
    "non-finite": Code("Its curves hold NaN or infinity.", "warning", flag="board", review=False),
    "truncated-events": Code(
        "An event file is cut off.", "warning", flag="board", student_fix=_UPLOAD_AGAIN, event_damage=True
    ),
    "damaged-events": Code(
        "An event file is damaged.", "warning", flag="board", student_fix=_UPLOAD_AGAIN, event_damage=True
    ),
    "unreadable-file": Code(
        "One of its logs could not be read.", "error", flag="board", unranked=True, student_fix=_UPLOAD_AGAIN
    ),
    "events-not-fetched": Code(
        "It was last fetched with --no-events, so its score is a rough one.",
        "note",
        flag="board",
        student_fix="The instructor grades again without --offline.",
    ),
    "not-refreshed": Code("The Hub could not be read, so this may be an old commit.", flag="board"),
    "shared-link": Code("Another row of the roster names the same repo.", flag="gradebook"),
    "not-compared": Code(
        "An outage kept it from being compared with all that it could be a copy of.", flag="gradebook"
    ),
    "trained-early": Code("Its training began before the time that the instructor set.", flag="gradebook"),
    "backdated": Code(
        "Its commit is dated before the deadline, but other evidence contradicts that date.",
        flag="gradebook",
        unranked=True,
    ),
    "other-owner": Code(
        "The repo is not owned by the account that the roster gives.", flag="gradebook", unranked=True
    ),
    "late-row": Code(
        "The roster has a row of its entrant that was sent after the deadline, or may have been.",
        flag="gradebook",
        unranked=True,
    ),
    "too-late": Code("The repo had no commit by the deadline.", unranked=True),
    "withdrawn": Code("The organiser withdrew or rejected it.", unranked=True, visitor_fix=""),
    "superseded": Code("The same entrant has a later row in the roster.", flag="gradebook", unranked=True),
    "play-disagrees": Code(
        "Its played score cannot be that of the training in its logs.",
        flag="board",
        student_fix="Upload the policy together with the logs of the run that trained it.",
    ),
    # Findings on learning.
    "no-learning": Code("Its reward shows no clear rise.", "warning"),
    "collapsed": Code("Its reward fell far below its peak.", "warning"),
    "entropy-collapse": Code("Its policy stopped exploring while its reward was poor.", "warning"),
    "still-improving": Code(
        "Its reward or ELO was still rising at the end.", "note", on_card=True, hidden_while_running=True
    ),
    "stuck-in-lesson": Code("Its curriculum stopped advancing before the last lesson.", "warning"),
    "never-trained": Code(
        "No training was saved.", "warning", explains_no_score=True, hidden_while_running=True
    ),
    "elo-falling": Code("Its ELO ended well below its start or its peak.", "warning"),
    # Findings on the score.
    "below-target": Code(
        "Its score is under its environment's published reward.", "note", hidden_while_running=True
    ),
    "no-score": Code(
        "Its logs give no score.",
        "note",
        unranked=True,
        on_card=True,
        explains_no_score=True,
        hidden_while_running=True,
    ),
    "events-end-early": Code(
        "Its curves are missing, or end long before its training did.",
        "note",
        on_card=True,
        hidden_while_running=True,
    ),
    "individual-reward-only": Code("Its score leaves out its team's group rewards.", "note", on_card=True),
    "score-without-learning": Code(
        "Its score includes a launch that made no policy update.", "note", on_card=True
    ),
    # Findings on its launches and its weights.
    "running": Code("Its logs are still being written.", "note"),
    "stopped-early": Code("It stopped before its max_steps.", "note"),
    "resumed": Code("Its training was resumed.", "note"),
    "restarted": Code("A launch replaced an earlier one whole.", "note"),
    "inference-launch": Code("Its last launch ran with --inference.", "note", on_card=True),
    "behavior-not-configured": Code("Its configuration has no entry for the behavior.", "warning"),
    "better-checkpoint": Code("A checkpoint did clearly better than its policy.", "note", on_card=True),
    "best-checkpoint-deleted": Code("The file of its best checkpoint is gone.", "note"),
    "no-exported-model": Code("It has weight files, but no policy named after the behavior.", "note"),
    "export-failed": Code("A checkpoint has its .pt file but no .onnx, so its export crashed.", "warning"),
    # Findings on its files.
    "empty-file": Code("A log is empty.", "error"),
    "web-page": Code("A web page was saved in place of a log.", "error"),
    "lfs-pointer": Code("A file is a Git LFS pointer, not the file itself.", "error", unranked=True),
    "merge-conflict": Code("A log holds Git's conflict markers.", "error"),
    "unity-timers": Code("A timers file is the Unity player's, not the trainer's.", "error"),
    "over-limit": Code("A file passes one of the stated limits.", "error", unranked=True),
    "unsafe-name": Code("A log has a name that is not safe to download.", "error"),
    "missing-file": Code("The Hub lists a log but did not deliver it.", "error"),
    "unusable-value": Code("Its status file holds a value that is not a finite number.", "warning"),
    "newer-format": Code("Its status file is of a format after 0.3.0.", "note"),
    "several-status-files": Code(
        "It has several status files, and the one with the newest checkpoint counts.", "note"
    ),
    "unused-log": Code(
        "It has a second timers or configuration file, or an event file of no known behavior.", "note"
    ),
    # Reasons for which a source gives no run.
    "no-run": Code("A local source holds no run.", unranked=True),
    "not-an-id": Code(
        "A roster's cell names no repo.",
        unranked=True,
        visitor_fix="Send the organiser the repo's address.",
    ),
    "not-found": Code(
        "The repo does not exist, or is private.",
        unranked=True,
        visitor_reason="It does not exist, or is not public.",
        visitor_fix="Make the repo public, or send the organiser its right address.",
    ),
    "unavailable": Code(
        "The repo cannot be used: it is gated, withheld or too large, or had nothing at the time asked for.",
        unranked=True,
        visitor_fix="Keep the run's whole results folder in a public repo that is not gated, or ask the "
        "organiser.",
    ),
    "not-read": Code(
        "The Hub gave no usable answer about the repo.",
        unranked=True,
        visitor_fix="Nothing is wrong with the repo. The next edition of this site will try again.",
    ),
    "no-logs": Code("The repo has no ML-Agents logs.", unranked=True, visitor_fix=UPLOAD_RUN_LOGS),
    "other-environment": Code("Its logs are of another environment.", unranked=True),
    "duplicate": Code("It has the same logs, or the same repo, as another.", unranked=True),
    # Reasons for which a board has no row for a run.
    "no-score-at-step": Code("Its logs give no score near the step of --at-step.", unranked=True),
    "no-elo": Code("It has no self-play ELO.", unranked=True, visitor_fix="Train it with self_play."),
    "too-few-steps": Code("It trained for fewer steps than --min-steps.", unranked=True),
    "not-authors-best": Code("Its author has a better run.", unranked=True, visitor_fix=""),
    "outside-top": Code("Its rank is past --top.", unranked=True, visitor_fix=""),
    "no-matches": Code(
        "It has played no match.",
        unranked=True,
        visitor_fix="Keep its policy file in the repo, named after its behavior, so that it can play in the "
        "next round.",
    ),
    "replaced-policy": Code(
        "The policy that played these games has since been replaced.",
        unranked=True,
        visitor_fix="Nothing needs doing: the new policy is rated by its own games.",
    ),
    "not-evaluated": Code(
        "The episode file has no episodes of its policy.",
        unranked=True,
        visitor_fix="Upload the policy as mlagents-learn exported it, and ask the organiser to play it.",
    ),
    "policy-replaced": Code(
        "Its policy has changed since it was evaluated.", unranked=True, visitor_fix=_ASK_TO_EVALUATE
    ),
    "other-setup": Code(
        "It was played in another build or with other options.",
        unranked=True,
        visitor_fix=_ASK_TO_EVALUATE,
    ),
    "policy-unknown": Code(
        "The hash of its policy is not known here.", unranked=True, visitor_fix=_ASK_TO_EVALUATE
    ),
    # Reasons for which a policy cannot be played.
    "not-onnx": Code("Its policy file is not ONNX.", unranked=True),
    "not-a-policy": Code("Its ONNX file is not an ML-Agents policy.", unranked=True),
    "policy-too-old": Code("Its policy is from before ML-Agents 0.23.", unranked=True),
    "memory-not-returned": Code("Its policy is recurrent, but has no output for its memory.", unranked=True),
    "no-deterministic-actions": Code(
        "Its policy has only sampled actions, so --deterministic cannot play it.",
        unranked=True,
        visitor_fix="Export the policy with ML-Agents 0.28 or later.",
    ),
    "other-behavior": Code(
        "The build lacks its behavior, or has several and none was chosen.",
        unranked=True,
        visitor_fix="Train it in the organiser's build, and name its policy file after the behavior.",
    ),
    "shapes-differ": Code("Its observations or actions are not the build's.", unranked=True),
    "bad-actions": Code("It gave actions that are not finite, out of range or masked.", unranked=True),
    "external-data": Code("Its policy needs data that is not in its run.", unranked=True),
    "custom-operator": Code("Its policy needs an operator that is not standard ONNX.", unranked=True),
    "policy-crashed": Code("The runtime raised an error on its policy, or died.", unranked=True),
    "policy-changed": Code("Its policy file changed while it was being played.", unranked=True),
    "policy-memory": Code("Its policy passed the memory limit.", unranked=True),
    "policy-too-slow": Code("Its policy passed a time limit.", unranked=True),
    "endless-episodes": Code("An episode passed the limit on decisions.", unranked=True),
    "build-failed": Code("The build kept crashing or hanging in its episodes.", unranked=True),
}

CODES: Mapping[str, Code] = MappingProxyType(_TABLE)
# Each board flag and its meaning.
FLAGS: Mapping[str, str] = MappingProxyType(
    {name: code.meaning for name, code in CODES.items() if code.flag == "board"}
)
_UNKNOWN = Code("")


def look_up(name: str) -> Code:
    """Return a code's entry. An unknown code, as from a later release's file, gets the defaults."""
    return CODES.get(name, _UNKNOWN)


def finding(name: str, message: str, advice: str, severity: Severity | None = None) -> Finding:
    """Make a finding with the code `name`, and with its usual severity unless another is given."""
    usual = CODES[name].severity
    assert usual is not None, f"{name} is not a finding."
    return Finding(name, severity or usual, message, advice)
