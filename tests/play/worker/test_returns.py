"""Counting episodes, on the stand-in's own fields but without a build, so that it can be repeated often."""

import random
import statistics
from collections import namedtuple
from itertools import count

from examples.standin import Walk, true_mean, true_std
from examples.standin.fields import WalkField
from hubruns.core.evaluation import Batch
from hubruns.core.play import Setup
from hubruns.play.worker.episodes import TeamReturns
from hubruns.results.episode_scores import evaluation_of

Report = namedtuple("Report", "id group_id reward group_reward max_step_reached")


def report(agent, interrupted=False):
    """What Unity sends of an agent. Reporting clears its rewards."""
    sent = Report(agent.id, agent.group, agent.reward, agent.group_reward, interrupted)
    agent.reward = agent.group_reward = 0.0
    return sent


class Academy:
    def __init__(self, seed):
        self.random, self.rounds, self.parameters = random.Random(seed), 0, {}
        self.new_agent_id, self.new_group_id = count().__next__, count(1).__next__
        self.endings, self.totals_as_they_end = [], []

    def note(self, _kind, total, **_):
        self.totals_as_they_end.append(total)

    def end(self, _game, agents, interrupted):
        for agent in agents:
            self.endings.append(report(agent, interrupted))


def play(game, skill, episodes, seed):
    academy, counted = Academy(seed), TeamReturns(0, episodes)
    fields = [WalkField(game, academy, index) for index in range(game.fields)]
    for field in fields:
        field.reset()
    while True:
        decisions = []
        for field in fields:
            for agent in field.agents:
                decisions.append(report(agent))
                agent.discrete = ((agent.cue > 0) == (academy.random.random() < skill),)
        counted.add(decisions, academy.endings, academy.rounds)
        if counted.ended == episodes:
            batch = Batch("", "", "", "", None, "policy", Setup("", "sampled"), seed, tuple(counted.returns))
            return evaluation_of([batch], "reward"), academy.totals_as_they_end[:episodes]
        academy.endings = []
        academy.rounds += 1
        for field in fields:
            field.advance()


def test_the_mean_is_true_and_its_interval_covers_where_long_episodes_pay_more():
    game = Walk(fields=16, lengths=(1, 1, 2, 3, 4, 8))
    truth = true_mean(game, 0.8)
    repeats = [play(game, 0.8, 100, seed) for seed in range(1_000)]

    error = true_std(game, 0.8) / (100 * len(repeats)) ** 0.5
    assert abs(statistics.mean(played.mean for played, _ in repeats) - truth) < 3 * error
    assert 0.93 <= statistics.mean(played.low <= truth <= played.high for played, _ in repeats) <= 0.97
    # The game does tell the two ways of counting apart.
    assert statistics.mean(statistics.mean(first_to_end) for _, first_to_end in repeats) < truth - 20 * error
