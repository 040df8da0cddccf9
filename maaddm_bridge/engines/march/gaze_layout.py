"""Where the march finds the gaze of a joint trial: in `Packed.extra`, whose one row holds records and then tables.

A table gives a baseline hazard of changing option, summed from the start of a look to every `BIN_MS`, and then the
integral of that sum. The hazard is constant within a bin, and keeps the last bin's value from there on.
"""

BIN_MS, TABLE_SIZE = 10.0, 401

# Each dwell's record. TABLE is where its table starts, and SCALE multiplies that. The dwell starts LOOK_MS into its
# look. OPTION is 1 for the first and -1 for the second. CHANGE is 1 if the look ends with it, and the next is on
# the other option. LOG_BASELINE is its log-likelihood if gaze ignored the decision, and EXPOSURE its part of the
# summed hazard. LEAD is how much better its option is than the other.
TABLE, SCALE, LOOK_MS, OPTION, CHANGE, LOG_BASELINE, EXPOSURE, LEAD = range(8)
RECORD_SIZE = 8
