from runs.architectures.agent import agent

ARCHITECTURES = {"agent": agent}
