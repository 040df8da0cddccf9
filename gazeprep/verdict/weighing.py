"""Gather a run's findings, and weigh them into a headline for the study and for each participant."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any, NotRequired, TypedDict, get_args

from gazeprep.core.errors import listing
from gazeprep.figures.screenshot import read_screenshot
from gazeprep.results import Results
from gazeprep.verdict.findings import Finding, Level, findings_by_participant
from gazeprep.verdict.on_the_fit import CheckOutcomes, check_outcomes, missed_checks, whether_it_fits
from gazeprep.verdict.shown_measures import counted
from maaddm_bridge import GROUP

# What applies to more than this share of the participants is the study's headline, and past the second a problem.
NOTABLE_SHARE, GRAVE_SHARE = 0.2, 0.5

_SIMULATED = Finding("unknown", "These data are simulated, and come from no real person.")

_UNSETTLED = (
    "Do not report it. It may have too many parameters for its trials: with conditions, name in `--vary` "
    "only those that should differ, or hold some with `--fixed`."
)

Headline = tuple[Level, str]


class Verdict(TypedDict):
    """`run["verdict"]`. A finding has `level`, `text` and `participants`; docs/report.md has the levels."""

    level: Level
    headline: str
    fit: str
    advice: str
    findings: list[dict[str, Any]]
    participants: NotRequired[dict[str, Verdict]]


def assess(results: Results) -> Verdict:
    """Judge a run as a whole, and each of its participants.

    Parameters
    ----------
    results
        A run's results, with or without a fit.

    Returns
    -------
    Verdict
        Plain dictionaries and lists, as `run.json` holds them. With one participant, the run's verdict is theirs.

    Examples
    --------
    >>> import gazeprep, pandas
    >>> looks = {"participant": "p1", "trial": 1, "option": ["left", "right"], "duration_ms": 400}
    >>> results = gazeprep.run(pandas.DataFrame(looks), exclude="none", no_fit=True, jobs=1)
    >>> assess(results)["headline"]
    'No problem found in what could be checked'
    """
    own, on_run = findings_by_participant(results), _run_findings(results)
    excluded = set(results.participants["participant"][results.participants["excluded"]])
    unsettled = _unconverged(results)
    checks = check_outcomes(results.fit) if results.fit else {}
    fitted = set(results.fit.parameters["participant"]) if results.fit else set()
    headlines = {
        name: [*_stop(results), *_own_headlines(name in excluded, findings, unsettled.get(name, []))]
        for name, findings in own.items()
    }
    if len(own) == 1 and not results.run["failures"]:
        [name] = own
        verdict = _with_fit(results, [*own[name], *on_run], headlines[name], checks, unsettled)
        return {**verdict, "participants": {name: verdict}}
    warned = _warnings_by_participant(results, list(own))
    participants = {}
    for name, findings in own.items():
        on_fit = [
            Finding("check", f"The {method} fit did not converge. Do not report it as it is.")
            for method in unsettled.get(name, [])
        ]
        fits = whether_it_fits(checks[name], unsettled.get(name, [])) if name in fitted else ""
        participants[name] = _weigh(
            [*findings, *warned[name], *on_fit, *_unfitted(results)], headlines[name], fits
        )
    topics = _by_topic(own)
    overall = [*_stop(results), *_study_headlines(results, topics, excluded, unsettled)]
    return {
        **_with_fit(results, [*topics, *on_run], overall, checks, unsettled),
        "participants": participants,
    }


def cautions(verdict: Verdict) -> list[str]:
    """The findings that a user must hear of, each as a sentence."""
    return [sentence(finding) for finding in verdict["findings"] if finding["level"] != "unknown"]


def sentence(finding: Mapping[str, Any]) -> str:
    names = finding["participants"]
    return f"{finding['text']} {listing(names)}." if names else str(finding["text"])


def no_fit(results: Results, participant: str | None = None) -> str:
    """Why the study, or one participant, has no estimates to show."""
    if results.fit is None:
        return f"No model was fitted. {results.run['fit_skipped'] or ''}".strip()
    if participant is None:
        return results.why_no_group or "No included participant was fitted."
    causes = [failure["message"] for failure in results.fit.failures if failure["participant"] == participant]
    return f"No model was fitted to this participant. {next(iter(causes), 'No trial of theirs can be used.')}"


def _with_fit(
    results: Results,
    findings: list[Finding],
    headlines: list[Headline],
    checks: Mapping[str | None, CheckOutcomes],
    unsettled: Mapping[str, list[str]],
) -> Verdict:
    """The run's own verdict, which also weighs whether the model fits, and says what to report."""
    if results.fit is None or not results.fit.group:
        return _weigh(findings, headlines)
    from gazeprep.modelling import which_to_report  # A run without a fit starts quicker without the models.

    # The fit of a hierarchy is one fit.
    behind = [GROUP] if (results.fit.parameters["participant"] == GROUP).any() else results.fit.group
    unconverged = [method for name in behind for method in unsettled.get(name, [])]
    fits = whether_it_fits(checks[None], unconverged, len(behind))
    if unconverged.count(results.fit.methods[-1]) == len(behind):
        return _weigh(findings, headlines, fits, _UNSETTLED)
    if missed := missed_checks(checks[None]):
        text = (
            f"The data depart from the model in {', '.join(missed)}. Say so beside its estimates. "
            "`gazeprep sensitivity` shows how they move with other ingredients."
        )
        findings = [Finding("check", text), *findings]
        headlines = [*headlines, ("check", "The data are usable, but the model does not fit them")]
    return _weigh(findings, headlines, fits, which_to_report(results))


def _run_findings(results: Results) -> list[Finding]:
    run = results.run
    findings = [Finding("problem", _not_processed(**failure)) for failure in run["failures"]]
    findings += [*_unfitted(results), *(Finding("check", warning) for warning in _warnings(results))]
    if run["simulated"]:
        findings.append(_SIMULATED)
    if problem := read_screenshot(run["settings"]["screenshot"], run["screen"]).problem:
        findings.append(Finding("check", problem))
    return findings


def _not_processed(file: str, message: str) -> str:
    name = PurePath(file).name
    return f"Not processed: {message}" if name in message else f"Not processed: {name}: {message}"


def _unfitted(results: Results) -> list[Finding]:
    return [] if results.fit else [Finding("problem" if _stop(results) else "unknown", no_fit(results))]


def _warnings(results: Results) -> list[str]:
    return list(dict.fromkeys([*results.run["warnings"], *(results.fit.warnings if results.fit else ())]))


def _warnings_by_participant(results: Results, names: Sequence[str]) -> dict[str, list[Finding]]:
    """The run's warnings that name a participant, or a file that is theirs alone."""
    pairs = dict.fromkeys((one["file"], one["participant"]) for one in results.run["recordings"])
    uses = Counter(file for file, _ in pairs)
    owners = {file: name for file, name in pairs if uses[file] == 1}
    name, file = (
        "|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)" for words in (names, owners)
    )
    start, end = r"(?<![\w.-])", r"(?![\w-]|\.\w)"
    warned = defaultdict(list)
    for warning in _warnings(results):
        lists = re.findall(rf"[Pp]articipants? ((?:(?:{name}){end}(?:, )?)+)", warning)
        named = re.findall(rf"{start}({name}){end}", ", ".join(lists))
        for whose in {*named, *(owners[found] for found in re.findall(rf"{start}({file}){end}", warning))}:
            warned[whose].append(Finding("check", warning))
    return warned


def _unconverged(results: Results) -> dict[str, list[str]]:
    """The methods whose fit did not converge, by participant."""
    if results.fit is None:
        return {}
    rows = results.fit.parameters
    return {
        str(name): list(own.unique())
        for name, own in rows[~rows["converged"]].groupby("participant")["method"]
    }


def _by_topic(own: Mapping[str, Sequence[Finding]]) -> list[Finding]:
    names = defaultdict(list)
    for name, findings in own.items():
        for finding in findings:
            # To exclude some participants is part of any study, and no fault of the whole.
            level: Level = "unknown" if finding.level == "unknown" else "check"
            names[level, finding.topic].append(name)
    return [
        Finding(level, f"{topic}.", topic)
        if level == "unknown" and len(whom) == len(own)
        else Finding(level, f"{topic}:", topic, tuple(whom))
        for (level, topic), whom in sorted(names.items(), key=lambda item: -len(item[1]))
    ]


def _stop(results: Results) -> list[Headline]:
    is_stopped = results.fit is None and results.run["fit_stopped"]
    return [("problem", "The features are written, but the fit was stopped")] if is_stopped else []


def _own_headlines(
    is_excluded: bool, findings: Sequence[Finding], unsettled: list[str]
) -> Iterator[Headline]:
    if is_excluded:
        yield "problem", "Excluded by the study's rules"
    if any(finding.level == "problem" for finding in findings):
        yield "problem", "No trial is usable"
    if unsettled:
        yield "check", f"The {' and the '.join(unsettled)} fit did not converge"
    yield from (("check", finding.topic) for finding in findings if finding.level == "check")


def _study_headlines(
    results: Results, topics: Sequence[Finding], excluded: set[str], unsettled: Mapping[str, list[str]]
) -> Iterator[Headline]:
    def widespread(count: int, among: int, text: str) -> Iterator[Headline]:
        if count > max(NOTABLE_SHARE * among, 1) or count == among > 0:
            yield "problem" if count > GRAVE_SHARE * among else "check", text.format(f"{count} of {among}")

    everyone = set(results.participants["participant"])
    kept = set(results.group)
    if failures := results.run["failures"]:
        yield "problem", f"{counted(len(failures), 'input')} could not be processed"
    if excluded == everyone:
        yield "problem", "No participant passes the exclusion rules"
    yield from widespread(len(excluded), len(everyone), "The rules exclude {} participants")
    if unsettled.keys() - everyone:
        yield "problem", "The fit of the group did not converge"
    yield from widespread(
        len(kept & unsettled.keys()), len(kept), "A fit did not converge for {} participants"
    )
    for finding in topics:
        if finding.level == "check":
            count = len(kept.intersection(finding.participants))
            yield from (
                (level, f"{finding.topic} {whose}")
                for level, whose in widespread(count, len(kept), "for {} included participants")
            )


def _weigh(
    findings: Sequence[Finding], headlines: Sequence[Headline], fit: str = "", advice: str = ""
) -> Verdict:
    """The gravest headline leads. Without one, the count of things to check does."""
    gravity = get_args(Level).index
    ordered = sorted(findings, key=lambda finding: gravity(finding.level))
    usual: Headline = (
        "good",
        "No problem found in what could be checked" if set(ordered) - {_SIMULATED} else "The data look good",
    )
    if n_checks := sum(finding.level == "check" for finding in ordered):
        usual = ("check", f"Usable, with {counted(n_checks, 'thing')} to check")
    level, headline = min([*headlines, usual], key=lambda candidate: gravity(candidate[0]))
    return {
        "level": level,
        "headline": headline,
        "fit": fit,
        "advice": advice,
        "findings": [
            {"level": one.level, "text": one.text, "participants": list(one.participants)} for one in ordered
        ],
    }
