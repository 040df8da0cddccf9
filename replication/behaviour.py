"""Table 1: choices and response times, without a process model."""

from __future__ import annotations

import gazeprep
from replication.context import Context
from replication.markdown import interval, table
from replication.published import SETS, TABLE_1, Interval, beside, is_inside

# A column's title, its row of `table1`, and its decimals
_COLUMNS = (
    ("omega\\*", ("omega_star", "a"), 2),
    ("RT effect of A", ("rt_effect", "a"), 3),
    ("RT effect of B", ("rt_effect", "b"), 3),
    ("attribute gaze", ("attribute_gaze", "a"), 2),
    ("option gaze", ("option_gaze", ""), 2),
)


def write(context: Context) -> str:
    rows, outside = [], []
    for name, title in SETS.items():
        cells = list(zip(_COLUMNS, _estimates(context, name), TABLE_1[name], strict=True))
        rows.append([title, "paper", *(interval(*theirs, column[2]) for column, _, theirs in cells)])
        rows.append(["", "gazeprep", *(beside(ours, theirs, column[2]) for column, ours, theirs in cells)])
        outside += [
            f"{column[0]} ({title})" for column, ours, theirs in cells if not is_inside(ours[0], theirs)
        ]
    total = len(SETS) * len(_COLUMNS)
    return f"""\
## Behaviour (Table 1)

Attribute A is the top outcome, the taste, or one's own payoff. The coefficients are per standard deviation of
the predictor, from models with random slopes ([analyses.md](analyses.md#table-1)). The paper's main text states
neither choice, but its numbers are on this scale. Bold marks an estimate outside the paper's interval.

{table(["set", "source", *(column[0] for column in _COLUMNS)], rows)}

{total - len(outside)} of {total} estimates lie inside the paper's intervals. Outside: {", ".join(outside) or "none"}.

**What does not reproduce.** The compassion set's omega\\* uses no gaze and no process model, so this copy's
values or their scaling probably differ from the paper's. The paper finds an effect of attribute gaze in four
of these sets; here only the food set's interval excludes zero. The paper's exact regressions are in a
supplement that was not at hand.
"""


def _estimates(context: Context, name: str) -> list[Interval]:
    found = gazeprep.analyze(context.study(name, no_fit=True), jobs=1).tables["table1"]
    found = found.fillna({"attribute": ""}).set_index(["measure", "attribute"])
    return [tuple(found.loc[row, ["estimate", "ci_low", "ci_high"]]) for _, row, _ in _COLUMNS]
