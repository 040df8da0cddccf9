"""Where an engine finds what it is given. Evidence runs between -1 and 1, and time is in ms."""

# The inputs of one trial at one point. NOISE is per square-root ms. START runs from 0 to 1, and SZ is the width
# of its uniform range. SV is the SD of the drift per ms, and BASELINE a drift that all accumulators share. T_ER
# is a mean and ST its SD. COLLAPSE and LEAK are per second. Nothing accumulates for the first ENCODE ms.
NOISE, START, T_ER, LAPSE, SV, SZ, ST, COLLAPSE, LEAK, ENCODE, BASELINE = range(11)
# How gaze depends on the decision: see `march.late_gaze`.
PULL, T_PULL, LEAN, APPEAL = range(11, 15)
# The trial loop works these out from NOISE. They scale time and drift to the interval (0, 1) with unit noise.
TIME_SCALE, DRIFT_SCALE, LOG_TIME_SCALE = range(15, 18)
# From here on stand the weight of each feature, and then the ms of accumulation that each waits to count.
WEIGHTS = 18

# A trial's row. CHOICE is the option's index, or negative for none yet. CLOCK_MS is the sum of its dwells, which
# are the rows from FIRST up to END. A dwell's row is its duration and then its features.
CHOICE, CLOCK_MS, LOG_GUESS, FIRST, END = range(5)

# A guess is any option, after an exponential time that owes nothing to the data.
MEAN_GUESS_MS = 2000.0
