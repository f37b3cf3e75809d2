"""The Prefect flows and the command line."""

from .environment import turn_off_telemetry

turn_off_telemetry()
