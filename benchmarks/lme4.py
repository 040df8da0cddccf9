"""Seeded data, three mixed models, and their fits by lme4 (with lmerTest's degrees of freedom)."""

from __future__ import annotations

import io
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd

FORMULAS = {
    "linear, random intercepts": "log(rt_ms) ~ frame * cue * value + I(value^2) + (1 | participant)",
    "linear, random slopes": "log(rt_ms) ~ value + gaze + (1 + value + gaze | participant)",
    "logistic, random intercepts": "left ~ frame * value + gaze + (1 | participant)",
    "logistic, random slopes": "left ~ value + gaze + (1 + value + gaze | participant)",
}
_PROGRAM = """
suppressMessages(library(lmerTest))
arguments <- commandArgs(trailingOnly = TRUE)
trials <- read.csv(arguments[1])
formula <- as.formula(arguments[2])
logistic <- startsWith(arguments[2], "left")
seconds <- system.time({
    fit <- if (logistic) glmer(formula, trials, binomial) else lmer(formula, trials)
    terms <- coef(summary(fit))
})[["elapsed"]]
write.csv(data.frame(
    term = rownames(terms), estimate = terms[, 1], se = terms[, 2], df = if (logistic) NA else terms[, "df"],
    p = terms[, ncol(terms)], log_likelihood = c(logLik(fit)), seconds = seconds
), row.names = FALSE)
"""


def seeded_trials(n_participants: int, n_trials: int) -> pd.DataFrame:
    # Unlike the newer generators, this one gives the same numbers in every release of numpy.
    rng = np.random.RandomState(7)
    person = np.repeat(np.arange(n_participants), n_trials)
    value, gaze, noise = rng.standard_normal((3, len(person)))
    own = rng.standard_normal((6, n_participants))[:, person]
    liking, cue = person % 2, rng.randint(3, size=len(person))
    odds = 0.4 * own[0] + (1 + 0.3 * liking + 0.4 * own[1]) * value + (0.8 + 0.5 * own[2]) * gaze
    log_rt = 7.3 + 0.2 * liking + 0.3 * own[3] + (0.1 * own[4] - 0.05) * value + 0.08 * own[5] * gaze
    return pd.DataFrame(
        {
            "participant": [f"p{number}" for number in person],
            "frame": np.array(["count", "like"])[liking],
            "cue": np.array(["centre", "left", "right"])[cue],
            "value": value,
            "gaze": gaze,
            "left": (rng.logistic(size=len(person)) < odds).astype(int),
            "rt_ms": np.exp(log_rt + 0.04 * cue + 0.35 * noise),
        }
    )


def lme4_fit(rscript: str, table: Path, formula: str) -> pd.DataFrame:
    """A row per term. `seconds` is the fit and its summary, without starting R or reading the table."""
    program = table.with_name("fit.R")
    program.write_text(_PROGRAM, encoding="utf-8")
    done = subprocess.run([rscript, program, table, formula], capture_output=True, check=True, text=True)
    return pd.read_csv(io.StringIO(done.stdout))
