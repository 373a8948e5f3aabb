"""Python's side of the ML-Agents protocol: a gRPC server, which the build calls once for each step.

Unity's own client, `mlagents_envs`, installs only up to Python 3.10.12.
"""

from __future__ import annotations

import math
import queue
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import grpc

from hubruns.core.play import Shapes
from hubruns.core.protobuf import message_class
from hubruns.play.messages import BuildError
from hubruns.play.worker import protocol
from hubruns.play.worker.steps import Action, BadReportError, Report, read_shapes

# Lists of floats and of booleans travel packed. Declared as bytes, they pass to numpy in one copy.
_PACKED = {
    "Floats": "bytes data = 1",
    "Agent": protocol.MESSAGES["Agent"].replace("repeated bool", "bytes"),
}
_Message = message_class(protocol.MESSAGES | _PACKED, "Message", "proto3")
_SERVER_OPTIONS = [("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", -1)]


class BuildQuitError(Exception):
    """The build has ended the session."""


@dataclass
class Team:
    """The team `number` of a `behavior`.

    Attributes:
        sensors: The name of each observation's sensor. Builds before package 2.0 may give none.
        deciding: The agents that request a decision in the current step.
        ended: The agents whose episode has ended in the current step.
    """

    behavior: str
    number: int
    shapes: Shapes
    sensors: tuple[str, ...]
    deciding: list[Report] = field(default_factory=list)
    ended: list[Report] = field(default_factory=list)


class Client:
    """Listens for one build on a free `port` of the loopback interface.

    `teams` holds each team by Unity's name for it, as in `SoccerTwos?team=1`, once one of its agents has
    reported. No method has a timeout: the caller must watch the build's process.
    """

    def __init__(self) -> None:
        self.teams: dict[str, Team] = {}
        self._from_build: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._to_build: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        methods = {protocol.METHOD: grpc.unary_unary_rpc_method_handler(self._answer)}
        self._server = grpc.server(
            ThreadPoolExecutor(max_workers=1),
            handlers=[grpc.method_handlers_generic_handler(protocol.SERVICE, methods)],
            options=_SERVER_OPTIONS,
        )
        self.port: int = self._server.add_insecure_port("127.0.0.1:0")
        self._server.start()

    def connect(self, seed: int, side_channels: bytes) -> None:
        """Wait for the build, seed and reset it, and read its first step."""
        version = self._receive().rl_initialization_output.communication_version
        if version.partition(".")[0] != protocol.VERSION.partition(".")[0]:
            raise BuildError(
                f"The build speaks version {version} of the ML-Agents protocol, "
                "and hubruns speaks version 1.",
                "Use a build that was made with version 1.0 or later of the ML-Agents package.",
            )
        message = _Message()
        hello = message.unity_input.rl_initialization_input
        hello.seed, hello.num_areas = seed, 1
        hello.communication_version, hello.package_version = protocol.VERSION, protocol.TRAINER_VERSION
        for capability in hello.capabilities.DESCRIPTOR.fields:
            setattr(hello.capabilities, capability.name, True)
        self._send(message)
        # The build's second call is empty, and only asks for the first command.
        self._receive()
        message = _Message()
        message.unity_input.rl_input.command = protocol.RESET
        message.unity_input.rl_input.side_channel = side_channels
        self._send(message)
        self._read_step()

    def step(self, actions: Mapping[int, Action]) -> None:
        """Send the actions by agent id, and read the next step. An agent that has none acts with zeros."""
        message = _Message()
        step = message.unity_input.rl_input
        step.SetInParent()
        for name, team in self.teams.items():
            zeros = Action([0.0] * team.shapes.continuous, [0] * len(team.shapes.branches))
            # Actions go by position. Builds before protocol 1.3 read both kinds from the deprecated field.
            for continuous, discrete in (actions.get(agent.id, zeros) for agent in team.deciding):
                step.agent_actions[name].value.add(
                    vector_actions_deprecated=continuous + discrete,
                    continuous_actions=continuous,
                    discrete_actions=discrete,
                )
        self._send(message)
        self._read_step()

    def close(self) -> None:
        """Tell the build to quit if it is waiting, and stop listening."""
        self._send(_Message(), protocol.CLOSING)
        self._server.stop(grace=None)

    def _answer(self, request: bytes, _context: object) -> bytes:
        """Answer one call of the build. This runs in the server's thread."""
        self._from_build.put(request)
        return self._to_build.get()

    def _send(self, message: Any, status: int = protocol.OK) -> None:
        message.header.status = status
        self._to_build.put(message.SerializeToString())

    def _receive(self) -> Any:
        message = _Message.FromString(self._from_build.get())
        if message.header.status != protocol.OK:
            raise BuildQuitError
        return message.unity_output

    def _read_step(self) -> None:
        """Wait for a step, add the teams that it announces, and sort every team's reports."""
        output = self._receive()
        reports = output.rl_output.agentInfos
        for brain in output.rl_initialization_output.brain_parameters:
            # Only an agent tells the shapes of a team's observations.
            if agents := reports[brain.brain_name].value:
                behavior, separator, number = brain.brain_name.rpartition("?team=")
                self.teams[brain.brain_name] = Team(
                    behavior if separator else brain.brain_name,
                    int(number) if separator else 0,
                    read_shapes(brain, agents[0]),
                    tuple(observation.name for observation in agents[0].observations),
                )
        for name, team in self.teams.items():
            team.deciding, team.ended = [], []
            for agent in reports[name].value:
                if not math.isfinite(agent.reward + agent.group_reward):
                    raise BadReportError("a reward that is not finite")
                (team.ended if agent.done else team.deciding).append(agent)
