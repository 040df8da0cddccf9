"""Small runs to report on, and a plain reading of their pages."""

import html
import re
import warnings

import pandas as pd

import gazeprep
from tests.sessions import Session

MARKUP = "</script><script>document.title='run'</script><img src=x.png>"


def run(inputs, **settings):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return gazeprep.run(inputs, **{"no_fit": True, "exclude": "none", "jobs": 1} | settings)


def labelled(sessions, **settings):
    """A run on labelled tables: no positions and no onsets. `sessions` is by participant."""
    fixations = pd.concat(session.fixation_table(name) for name, session in sessions.items())
    log = pd.concat((session.log(name) for name, session in sessions.items()), ignore_index=True)
    return run(
        fixations, behavior=log.assign(frame=log["trial"].mod(2).map({0: "gain", 1: "loss"})), **settings
    )


def recorded(folder, sessions, **settings):
    """A run on one ASC file per participant, and on whatever else is in the folder."""
    for name, session in sessions.items():
        session.write(folder / f"{name}.asc")
    log = pd.concat((session.log(name) for name, session in sessions.items()), ignore_index=True)
    return run(folder, behavior=log, layout="2x2", **settings)


def people(*sizes):
    return {f"p{number}": Session.random(size, seed=number) for number, size in enumerate(sizes, 1)}


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", re.sub(r"</?(b|mark|code)>", "", markup))).split())


def section(page, name):
    """The text of one section of the view that the page opens with."""
    return words(re.search(rf'<section id="{name}">(.*?)</section>', page, re.DOTALL)[1])
