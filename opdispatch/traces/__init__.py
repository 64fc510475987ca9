"""Traces: the launches that ran, in order."""

from opdispatch.traces.model import Trace
from opdispatch.traces.recording import open_traces, trace

__all__ = ["Trace", "open_traces", "trace"]
