"""`setup`: steps that prepare a case. Their calls earn no credit, and their failure is the fixture's."""

from typing import Self

from harness.fixtures.undo import setting_up
from harness.reading.yaml_files import Node
from harness.step import Reading, Scene, StepGroup, read_steps, run_steps


class SetupStep(StepGroup, frozen=True, kw_only=True):
    @classmethod
    def read(cls, node: Node, reading: Reading) -> Self:
        node.allow(["setup"])
        return cls(at=node.at, steps=read_steps(node.pairs["setup"], reading))

    def run(self, scene: Scene) -> None:
        with setting_up(scene.harness.test):
            run_steps(self.steps, scene)


STEP = SetupStep
