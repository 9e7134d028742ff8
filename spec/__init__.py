"""The configuration, the result types and the errors."""

from .environment import name_a_home_folder, switch_off_telemetry

# Every folder imports this one, so it holds for whichever interface the user came through.
switch_off_telemetry()
name_a_home_folder()
