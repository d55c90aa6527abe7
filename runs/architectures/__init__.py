from builder.flows.nodes import RUNGS
from runs.architectures.agent import agent
from runs.architectures.flow import flow

ARCHITECTURES = dict.fromkeys(RUNGS, flow) | {"agent": agent}
