"""Which column of a log holds what."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from gazeprep.core.errors import InputError, listing, nearest

ROLES = ("participant", "block", "trial", "choice", "rt", "onset")
CLICK_ROLES = ("click_x", "click_y")

# Each role's usual names, best first. The dotted ones are PsychoPy's and E-Prime's, after a component's name.
_USUAL_NAMES = {
    "participant": (
        r"participant",
        r"(participant|subject|subj|sub)(_?(id|n|nr|no|num|number|idx))?|parcode",
    ),
    "block": (r"block", r"block_?(id|nr|no|num|number)"),
    "trial": (
        r"trial",
        r"trial_?(id|nr|no|num|number|index|idx|n)",
        r".*trial.*\.(thisn|sample)",
        r".+\.(thisn|sample)",
        r"thisn",
    ),
    "choice": (r"choice", r"chosen(_option)?", r"response|resp", r".+\.(keys|resp|clicked_name)"),
    "rt": (r"rt_?ms", r"(rt|reaction_?time|response_?time)(_?(ms|msec|s|sec|secs|seconds))?", r".+\.rt"),
}
HEADER_WORDS = ("participant", "subject", "trial", "block", "choice", "response", "rt", "rt_ms")


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """A column's name without regard to letter case, spacing or brackets."""
    return re.sub(r"[\s_\-()\[\]]+", "_", name.casefold()).strip("_")


def find_roles(columns: Iterable[str], mapped: Mapping[str, str]) -> dict[str, str]:
    """Give the column for each role: the mapped one, else the only one with a usual name."""
    by_plain = {plain(column): column for column in columns}
    roles = {}
    for role, column in mapped.items():
        role = "rt" if role == "rt_ms" else role
        if role not in (*ROLES, *CLICK_ROLES) and not role.startswith("value_"):
            raise InputError(
                f"[log.columns] has no key `{role}`. Did you mean `{nearest(role, (*ROLES, *CLICK_ROLES))}`? "
                "Values are mapped as value_<option>_<attribute>."
            )
        if plain(column) not in by_plain:
            raise InputError(
                f"[log.columns] maps `{role}` to '{column}', and there is no such column. "
                f"Did you mean '{nearest(column, by_plain.values())}'? "
                f"The columns are: {listing(by_plain.values(), most=30)}."
            )
        roles[role] = by_plain[plain(column)]
    for role in (role for role in _USUAL_NAMES if role not in roles):
        found = [column for column in candidates(role, by_plain.values()) if column not in roles.values()]
        if len(found) == 1:
            roles[role] = found[0]
    return roles


def candidates(role: str, columns: Iterable[str]) -> list[str]:
    """The columns that have the best of a role's usual names."""
    ranks = {column: rank for column in columns if (rank := _rank(role, column)) is not None}
    return [column for column, rank in ranks.items() if rank == min(ranks.values())]


@lru_cache(maxsize=4096)
def _rank(role: str, column: str) -> int | None:
    fitting = (rank for rank, name in enumerate(_USUAL_NAMES[role]) if re.fullmatch(name, plain(column)))
    return next(fitting, None)


def unit_in_name(column: str) -> str | None:
    """The time unit that a column's name gives."""
    if re.search(r"(_|rt|time)(ms|msec)$", plain(column)):
        return "ms"
    return "s" if re.search(r"_(s|sec|secs|seconds)$", plain(column)) else None
