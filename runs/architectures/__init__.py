"""Architectures: the functions that decide what a run does next, acting through a `Context`."""

from collections.abc import Callable

from builder.flows.nodes import ArchitectureKind
from builder.gpts.spec import Spec
from builder.providers.types import ModelResponse
from runs.architectures.agent import agent
from runs.architectures.context import Context
from runs.architectures.flow import flow

ARCHITECTURES: dict[ArchitectureKind, Callable[[Context, Spec], ModelResponse]] = {
    "code": flow,
    "single": flow,
    "chain": flow,
    "router": flow,
    "machine": flow,
    "agent": agent,
}
