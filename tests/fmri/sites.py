"""What a site makes of its files, seen from inside."""

from fedpc_sites import SiteSettings
from fedpc_sites.plan import SitePlan


def held(source, **options):
    return SitePlan("site", source, SiteSettings.of(options)).load()


def series_of(holdings, names, sample=0):
    """Return a sample's frames by the named variables."""
    order = [variable.name for variable in holdings.description.variables]
    return holdings.samples[sample].values[[order.index(name) for name in names]].T


def write_tsv(frame, file):
    file.parent.mkdir(parents=True, exist_ok=True)
    frame.to_csv(file, sep="\t", index=False, na_rep="n/a")
