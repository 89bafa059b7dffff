"""Short ways to see how a source is read."""

from fedpc_sites.reading.site_data import load
from fedpc_sites.settings import ColumnChoices, SiteSettings


def held(source, dictionary=None, **settings):
    own = SiteSettings.of(settings)
    return load("site", source, own, ColumnChoices(), dictionary, complete=True)


def kinds(holdings):
    return {it.name: (it.kind, it.numeric) for it in holdings.description.variables}


def column(holdings, name):
    return holdings.samples[0].values[list(kinds(holdings)).index(name)]


def topics(holdings):
    return {note.topic: note.columns for note in holdings.description.notes}


def saved(folder, text, name="site.csv"):
    (folder / name).write_text(text)
    return folder / name
