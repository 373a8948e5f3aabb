"""The published pass mark, and scores that miss a mark only through a skew."""

import pytest

import hubruns
from tests.analyze.test_skew import EVEN, LENGTH, LEVEL, launched
from tests.contests.test_grade import submission


@pytest.fixture
def grade(hub, tmp_path):
    """Grades a repo for each of these sets of files."""

    def run(env, *repos, **options):
        for number, files in enumerate(repos):
            hub.add(f"student{number}/run", files, env=env)
        (tmp_path / "class.csv").write_text("\n".join(["Repo", *hub.repos]))
        return hubruns.grade(tmp_path / "class.csv", env=env, **options).students

    return run


def trained(env, *outcomes):
    """Yield a run for each reward and episode length."""
    for seed, (reward, length) in enumerate(outcomes):
        lengths = [(1000 * i, LENGTH, length) for i in range(1, 11)]
        yield submission(reward, seed, behavior=env, more=lengths)


def passed(students):
    return [each.passed for each in students]


@pytest.mark.parametrize(
    ("env", "outcomes"),
    [
        ("Walker", [(9000, 500), (3000, 500), (40, 500)]),
        # In Unity's, the worst that can happen is a fall, for -1.
        ("Walker", [(40, 900), (-120, 900), (-500, 900)]),
        # Unity's pays 0.1 for each decision.
        ("3DBall", [(120, 50), (20, 50), (8, 400)]),
        ("Pyramids", [(1.8, 3000), (0.5, 5000)]),
    ],
)
def test_a_class_with_its_own_game_needs_its_own_pass_mark(grade, env, outcomes):
    with pytest.raises(hubruns.HubrunsError, match=f"do not fit the published {env}.*pass_mark"):
        grade(env, *trained(env, *outcomes))
    assert passed(grade(env, pass_mark=outcomes[0][0])) == ["yes"] + ["no"] * (len(outcomes) - 1)


@pytest.mark.parametrize(
    ("env", "outcomes", "expected"),
    [
        ("Walker", [(-1, 20), (30, 60), (400, 300)], ["no"] * 3),
        ("3DBall", [(1.2, 22), (4, 50), (100, 999)], ["no", "no", "yes"]),
        ("3DBall", [(1.2, 22), (4, 50), (100, 999), (150, 20)], ["no", "no", "yes", "review"]),
    ],
)
def test_weak_runs_are_marked_and_one_of_another_game_does_not_pass(grade, env, outcomes, expected):
    assert passed(grade(env, *trained(env, *outcomes))) == expected


# Each trained to 5. A resume's first window takes the score to 3, and an inference launch to 4.
SKEWED = {"resume-dip": (True, [(1, 80), EVEN]), "inference-score": (False, [EVEN, (0, 20)])}


@pytest.mark.parametrize("flag", SKEWED)
def test_a_no_that_only_a_skew_causes_is_for_review(grade, flag):
    (student,) = grade("Toy", {**launched(LEVEL, SKEWED[flag]), "Toy.onnx": b"policy"}, pass_mark=4.5)
    assert student.passed == "review" and flag in student.flags and "it would be 5" in student.note
    assert passed(grade("Toy", pass_mark=5.5)) == ["no"]
    assert passed(grade("Toy", pass_mark=2)) == ["review"]


@pytest.mark.parametrize("tiers", ["{2: 5, 4.5: 10}", "{4.5: 10}"])
def test_an_accepted_skewed_score_earns_the_points_of_the_steady_one(hub, tmp_path, tiers):
    hub.add("ann/toy", {**launched(LEVEL, SKEWED["resume-dip"]), "Toy.onnx": b"policy"})
    (tmp_path / "class.csv").write_text("Repo\nann/toy\n")
    (tmp_path / "contest.yaml").write_text(f"from: class.csv\nenv: Toy\npoints: {tiers}\n")
    (student,) = hubruns.contest(tmp_path).update().students
    assert (student.passed, student.points) == ("review", None)
    (tmp_path / "decisions.csv").write_text("entrant,assignment,decision,points,reason\nann,,accept,,\n")
    (student,) = hubruns.contest(tmp_path).update().students
    assert (student.passed, student.points) == ("yes", 10)
