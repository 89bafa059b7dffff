"""A run's settings as a paragraph for the methods section of a paper."""

from collections import defaultdict
from collections.abc import Iterator

from fedpc.base.names import counted, listed
from fedpc.pooling.edge_evidence import effects_of, level
from fedpc.records.record import Record

_SEARCHES = {
    "pc": "the order-independent PC algorithm (Spirtes et al. 2000; Colombo and Maathuis 2014)",
    "fci": "the FCI algorithm (Spirtes et al. 2000; Zhang 2008)",
    "boss-fci": "FCI guided by best order score search (Ogarrio et al. 2016; Andrews et al. 2023)",
    "dci": "the DCI algorithm for overlapping variables (Tillman et al. 2008)",
    "undirected": "a search for each variable's Markov blanket",
    "ges": "greedy equivalence search (Chickering 2002)",
    "boss": "best order score search (Andrews et al. 2023)",
}
_ASSUMPTIONS = {
    "cpdag": "The graph stands for a class of causal structures, assuming that there are no hidden "
    "common causes and no cycles.",
    "pag": "The graph is a partial ancestral graph, which allows hidden common causes.",
    "pag summary": "The graph shows what all structures that fit every site have in common. Hidden "
    "common causes are allowed, selection bias is not.",
    "undirected": "The graph is a Markov network, which shows direct dependence and claims nothing "
    "of causes.",
    "cyclic": "The graph may hold cycles.",
    "dag": "The graph was drawn, not learned.",
}
_TESTS = {
    "auto": "a test of the products of residuals (Shah and Peters 2020), or of tables of counts",
    "fisher-z": "Fisher's z test of partial correlation",
    "chi2": "Pearson's chi-square test",
    "chi2-adjusted": "a chi-square test adjusted for sparse tables",
    "g2": "the G-square test",
    "mixed": "a regression test for continuous and discrete variables",
    "timeseries": "a test of partial correlation corrected for autocorrelation",
    "flexible": "a spline regression test that allows curvature, skew and unequal noise",
}
_COMBINATIONS = {
    "fisher": "p-values were combined by Fisher's method",
    "tippett": "p-values were combined by Tippett's method",
    "worsley-friston": "p-values were combined by the method of Worsley and Friston",
    "stouffer": "p-values were combined by Stouffer's method",
    "mudholkar-george": "p-values were combined by the method of Mudholkar and George",
    "average": "p-values were averaged",
    "signed": "signed statistics were split into a common effect and the spread around it, whose "
    "p-values were combined by Fisher's method",
}
_DESIGNS = {
    "cluster": "clustered rows",
    "weights": "sampling weights",
    "imputation": "multiple imputation",
    "follow-up": "unequal follow-up",
    "time series": "autocorrelation",
}
_SUMMARIES = {
    ("plain",): "{} sent only rounded correlations of indicators, lines and curves in the "
    "variables, estimated by EM where values were missing.",
    ("private",): "{} sent only noisy correlations of indicators, lines and curves in the "
    "variables, each from the rows that had both values.",
    ("correlations", "covariances"): "{} entered as a published correlation or covariance matrix.",
}
_LIMITS = {
    "min_confidence": "Marks with a confidence below {} were left as circles.",
    "max_depth": "Conditioning sets were limited to a size of {}.",
    "max_parents": "The number of a variable's parents was limited to {}.",
    "max_path_length": "Paths were followed up to a length of {}.",
}


def headline(result: Record) -> str:
    """Say in two sentences how the graph was found and how to read it."""
    if "contrast" in result.settings:
        opening = f"How each edge differs by {result.settings['contrast']}."
        return " ".join([opening, *(effect.meaning for effect in effects_of(result)[:1])])
    search = _search(result).partition(" (")[0]
    unit = ", with subjects as the unit" * (result.settings.get("combine") == "subjects")
    if result.shifts is not None:
        unit = ", with each site as an experiment on one system"
    arrows = ", and skew as the rule for arrows" * (result.settings.get("orient") == "skew")
    if not arrows and result.settings.get("colliders") is False:
        arrows = ", and no arrows from colliders"
    return f"Learned with {search}{unit}{arrows}. {_ASSUMPTIONS[result.kind]}"


def false_edges(result: Record) -> str:
    """Say how many edges are expected to be there by chance, or nothing if that is not known."""
    if result.expected_false is None or not result.present:
        return ""
    count = round(result.expected_false)
    edges = "Fewer than 1 edge" if result.expected_false < 1 else f"Up to {counted(count, 'edge')}"
    # The bound holds only if each pair's separating set was tried.
    proviso = "" if result.complete else " by chance, and an incomplete search can leave more"
    return f"{edges} {'are' if count > 1 else 'is'} expected to be false{proviso}"


def stability(result: Record) -> str:
    """Say in a sentence what the sensitivity analysis did, and how many edges survived it."""
    variants = result.sensitivity or []
    gone = {(c.a, c.b) for it in variants for c in it.changes if c.fate in ("lost", "undecided")}
    ways = ["without each site in turn"] * any(it.left_out for it in variants)
    if levels := [it.name.partition(": ")[2] for it in variants if not it.left_out]:
        ways.append(f"at a stricter and a looser level ({', '.join(levels)})")
    return (
        f"The search was repeated {' and '.join(ways)}, and {len(result.present) - len(gone)} of "
        f"{counted(len(result.present), 'edge')} stayed in every repeat."
    )


def methods_paragraph(result: Record) -> str:
    analysis = _contrast(result) if "contrast" in result.settings else _learning(result)
    return " ".join(
        [_data(result), *_design(result), *_cleaning(result), *analysis, *_privacy(result)]
    )


def _search(result: Record) -> str:
    return _SEARCHES.get(result.method, f"the method {result.method}")


def _data(result: Record) -> str:
    text = f"We analysed {counted(len(result.variables), 'variable')}"
    if result.sites:
        text += f" from {counted(len(result.sites), 'site')}"
    if sizes := ", ".join(_sizes(result)):
        text += f" ({sizes})"
    return f"{text} with fedpc {result.versions.get('fedpc', '')}".rstrip() + "."


def _sizes(result: Record) -> Iterator[str]:
    samples = sum(site.samples for site in result.sites)
    if result.settings.get("combine") == "subjects" and (effects := effects_of(result)):
        # A subject's runs are several samples, but count once in an estimate.
        yield counted(max(effect.samples for effect in effects), "subject")
        return
    if samples > len(result.sites):
        yield counted(samples, "sample")
    if result.sites and all(site.exact_rows for site in result.sites):
        sizes = [site.exact_rows or 0 for site in result.sites]
        yield counted(sum(sizes), "row")
        if min(sizes) < max(sizes):
            yield f"{min(sizes):,} to {max(sizes):,} per site"
    elif rows := sum(site.rows for site in result.sites):
        if "privacy" in result.settings:
            yield f"about {rows:,} rows, by noisy counts"
        else:
            yield f"at least {rows:,} rows, by counts that the sites rounded down"


def _design(result: Record) -> Iterator[str]:
    declared = {it for own in result.settings.get("design", {}).values() for it in own}
    if parts := [words for name, words in _DESIGNS.items() if name in declared]:
        yield f"The analysis allowed for {listed(parts)}."


def _cleaning(result: Record) -> Iterator[str]:
    sites_by_steps = defaultdict(list)
    for site, steps in result.settings.get("cleaning", {}).items():
        sites_by_steps["; ".join(steps)].append(site)
    for steps, sites in sites_by_steps.items():
        if steps:
            where = "each site" if len(sites_by_steps) == 1 else ", ".join(sites)
            yield f"The series were cleaned at {where} ({steps})."


def _learning(result: Record) -> Iterator[str]:
    settings = result.settings
    refined = result.method == "pc" and not settings.get("textbook")
    yield (
        f"We learned the graph with {_search(result)}"
        + ", with fedpc's refinements" * refined
        + "."
    )
    if settings.get("guided"):
        yield f"Where sites gave scores, {_SEARCHES['boss']} suggested the conditioning sets."
    yield from _summaries(result)
    yield from _scores(result) if result.scored else _tests(result)
    if fdr := settings.get("fdr"):
        yield (
            f"The level was chosen to bound the false discovery rate among the edges at {fdr:g} "
            "(Benjamini and Hochberg 1995; Li and Wang 2009)."
        )
    yield from (
        text.format(settings[name])
        for name, text in _LIMITS.items()
        if settings.get(name) is not None
    )
    if knowledge := settings.get("knowledge"):
        nouns = {"tiers": "tier", "forbidden": "forbidden edge", "required": "required edge"}
        parts = [
            counted(sum(map(bool, knowledge[it])), noun)
            for it, noun in nouns.items()
            if knowledge.get(it)
        ]
        if parts:
            yield f"Background knowledge consisted of {', '.join(parts)}."
    if settings.get("orient") == "skew":
        yield (
            "Edges were oriented by the skew of the series (Sanchez-Romero et al. 2019), where the "
            "evidence survived control of the false discovery rate over edges. That assumes that "
            "what drives a series is skewed to the right. Of "
            f"{counted(len(result.present), 'edge')}, "
            f"{sum(edge.symbol != '---' for edge in result.present) or 'none'} got an arrow."
        )
    if result.confidence is not None and "bootstrap" in settings:
        yield (
            f"We repeated the search on {settings['bootstrap']} random halves of the data, and "
            f"kept the edges that a share of at least {settings.get('threshold')} of the runs had."
        )
    if result.sensitivity:
        yield stability(result)
    yield _ASSUMPTIONS[result.kind]
    if settings.get("effects"):
        yield from _effects(result)
    elif any(effect.prevalence is not None for effect in effects_of(result)):
        yield (
            "An edge's strength is the subjects' mean partial correlation in the test that came "
            "closest to removing it, and its prevalence follows Ince et al. (2021)."
        )
    if not result.complete:
        yield "The graph is incomplete: a limit, a site's policy or a lost site left work undone."


def _summaries(result: Record) -> Iterator[str]:
    for kinds, words in _SUMMARIES.items():
        if sites := [
            it for it, kind in result.settings.get("summaries", {}).items() if kind in kinds
        ]:
            yield words.format("Each site" if len(sites) == len(result.sites) else _named(sites))
    if "summaries" in result.settings:
        yield (
            "Tests and any scores and effects for those came from partial correlations, allowing "
            "for the variance that rounding or noise adds."
        )


def _only_summaries(result: Record) -> bool:
    return 0 < len(result.settings.get("summaries", ())) == len(result.sites)


def _named(sites: list[str]) -> str:
    return f"The site{'s' * (len(sites) > 1)} {', '.join(sites)}"


def _tests(result: Record) -> Iterator[str]:
    test, combine = result.settings.get("test"), result.settings.get("combine")
    if combine == "subjects":
        least = result.settings.get("min_effect")
        yield (
            "Subjects were the unit: for each test of conditional independence, a t test asked "
            "whether the subjects' mean Fisher-transformed partial correlation "
            + (f"exceeded {least} in size" if least else "differed from 0")
            + f", at a level of {level(result):.3g}."
        )
    elif test and combine and _only_summaries(result):
        combined = _COMBINATIONS.get(combine, f"answers were combined by {combine}")
        yield f"The sites' {combined}, and judged at a level of {level(result):.3g}."
    elif test and combine:
        chosen = _TESTS.get(test, f"the test {test}")
        if test == "auto" and result.versions.get("fedpc", "").startswith(("0.1.", "0.2.")):
            chosen = "a test chosen by the kinds of the variables"
        combined = _COMBINATIONS.get(combine, f"answers were combined by {combine}")
        yield (
            f"Each {'other ' * ('summaries' in result.settings)}site tested conditional "
            "independence on its own rows, with "
            f"{chosen}, leaving out rows with a missing value in the "
            f"tested variables. The sites' {combined}, "
            f"and judged at a level of {level(result):.3g}."
        )


def _scores(result: Record) -> Iterator[str]:
    settings = result.settings
    if result.shifts is not None:
        yield (
            "Each site was taken as an experiment on one system. A variable had one regression on "
            "its parents, with lines or cubics, at all sites but those where a regression of its "
            "own raised a penalised likelihood"
            + ", and those where it was a declared target" * bool(settings.get("targets"))
            + f" ({counted(len(result.shifts), 'shift')})."
            + " Edges were also oriented by these shifts."
            * any(e.origin == "shift" for e in result.edges)
        )
    elif settings.get("score") == "bayesian":
        yield "The score was the sum of the samples' log marginal likelihoods (BDeu or BGe)."
    else:
        penalty = settings.get("penalty")
        yield (
            "Each sample was fitted with its own coefficients, and the samples' gains in "
            "likelihood were added up and penalised for complexity"
            + (f" (penalty {penalty})." if penalty is not None else ".")
        )
    if settings.get("checked_by_tests"):
        yield (
            "Skewed variables entered as normal scores, and incomplete rows by the EM algorithm. "
            "Edges were then removed or added where a test of conditional independence that allows "
            "for curves clearly contradicted the score."
        )


def _effects(result: Record) -> Iterator[str]:
    effects = effects_of(result)
    scales = {effect.scale for effect in effects}
    # Results of earlier releases have no common effect, and were pooled over samples.
    by_site = any(effect.common for effect in effects)
    yield (
        "For each edge, every sample regressed one end on the other and on the covariates that the "
        "graph implies, by least squares"
        + " with robust standard errors" * (by_site and not _only_summaries(result))
        + ", or by logistic regression for a binary outcome" * ("log odds" in scales)
        + ", or by Cox regression for a timed event" * ("log hazard" in scales)
        + ", on a standardised scale" * ("standardised" in scales)
        + "."
        + " Continuous covariates entered as splines." * bool(result.settings.get("curves"))
    )
    if by_site and not _only_summaries(result):
        yield (
            "Where observed variables predicted drop-out, complete rows were weighted by their "
            "inverse probability, with augmentation."
        )
    if "log hazard" in scales:
        yield "Proportional hazards were tested as by Grambsch and Therneau (1994)."
    if len(result.sites) > 1 or not by_site:
        yield (
            "The sites' estimates were pooled "
            + "as a common effect, and " * by_site
            + "by DerSimonian and Laird's random-effects method, with Hartung-Knapp 95% intervals "
            "kept no narrower than the normal ones. Heterogeneity was measured by I²"
            + " and tested by Cochran's Q, at a false discovery rate of 0.05 over edges" * by_site
            + "."
        )
    if any(effect.one_stage for effect in effects):
        yield "Where events were few, one model was fitted to all samples, stratified by sample."
    yield "The intervals ignore that the same data chose the edges."


def _contrast(result: Record) -> Iterator[str]:
    adjusted = ", ".join(result.settings.get("covariates") or ())
    by, groups = result.settings["contrast"], result.settings.get("groups")
    yield (
        f"For each of {counted(len(result.present), 'edge')}, we took each subject's "
        "Fisher-transformed partial correlation given the other neighbours of both ends, but not "
        "those that the graph made their effects. We "
        f"regressed it on {by}{' ({} minus {})'.format(*groups) if groups else ''}, adjusting for "
        f"{adjusted and f'{adjusted} and '}site. The false discovery rate over edges was "
        f"controlled at {level(result):g} (Benjamini and Hochberg 1995)."
    )
    if not groups:
        yield from (f"Estimates: {effect.meaning}" for effect in effects_of(result)[:1])


def _privacy(result: Record) -> Iterator[str]:
    sites_by_guarantee = defaultdict(list)
    for site, guarantee in result.settings.get("privacy", {}).items():
        sites_by_guarantee[guarantee["epsilon"], guarantee["delta"]].append(site)
    for (epsilon, delta), sites in sites_by_guarantee.items():
        yield (
            f"{_named(sites)} had differential privacy for adding or removing one person, with "
            f"epsilon {epsilon:g} and delta {delta:g} (the discrete Gaussian mechanism of OpenDP)."
        )
    if 0 < len(result.settings.get("privacy", ())) < len(result.sites):
        yield "The other sites had no such guarantee."
    if result.settings.get("masked"):
        yield (
            "No individual's data left a site, and the sites' answers were masked (Bonawitz et al. "
            "2017), so that only their sums were seen."
        )
    elif result.settings.get("runtime") == "study":
        yield "No individual's data left a site."
