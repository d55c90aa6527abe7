from builder.flows.nodes import ARCHITECTURE_KINDS
from runs.architectures.agent import agent
from runs.architectures.flow import flow

ARCHITECTURES = dict.fromkeys(ARCHITECTURE_KINDS, flow) | {"agent": agent}
