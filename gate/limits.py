"""The yardsticks that all of the gate's rules share."""

LEAST_ROWS = 10  # fewer show nothing
SURE = 3.5  # standard errors: beyond chance, however many retrains there are
TOLERANCE = 0.05  # a loss that is this much higher is worse
JUMP = 1.5  # times the error on record
MOST = 0.5  # a share that stands for the whole
