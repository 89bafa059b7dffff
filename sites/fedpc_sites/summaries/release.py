"""The one way from a site's rows to a summary file: under its policy, and into its audit log."""

import hmac
import math
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from msgspec import json, structs

from fedpc.base.errors import InputError, errors_at
from fedpc.base.files import StrPath, write_atomically
from fedpc.base.names import listed
from fedpc.knowledge.dictionary import Dictionary
from fedpc_sites.boundary.audit import AuditLog, Release
from fedpc_sites.boundary.disclosures import floored_columns
from fedpc_sites.boundary.messages import Description, Summarised, Variable
from fedpc_sites.boundary.notes import for_a_study
from fedpc_sites.boundary.policy import Policy
from fedpc_sites.plan import SitePlan, Source, is_path
from fedpc_sites.reading.sources import SUMMARY_SUFFIX
from fedpc_sites.study.state import folder_for_summaries, secret_in
from fedpc_sites.study.storage import held_alone
from fedpc_sites.summaries.format import Summary, coding_of

DELTA = 1e-6

Report = Callable[[str], None]


def summarise(
    source: Source,
    out: StrPath,
    *,
    epsilon: float | None = None,
    delta: float | None = None,
    dictionary: Dictionary | StrPath | None = None,
    policy: Policy | StrPath | None = None,
    settings: StrPath | None = None,
    state: StrPath | None = None,
    new_release: bool = False,
    report: Report = lambda line: None,
    **reading: Any,
) -> Summary:
    """Write a site's summary to `out`, which is a source wherever the site's table would be.

    Args:
        source: A file, a folder of samples, or data in memory.
        out: A path that ends in .summary.
        epsilon: Make the file differentially private for adding or removing one person.
        delta: With `epsilon`; 1e-6 by default.
        dictionary: The study's variables, or the path of their table. `epsilon` needs it.
        policy: The site's rules, or the path of a TOML file. By default, the default policy.
        settings: The path of a TOML file that says how to read the source.
        state: The folder of the audit log, in which releases add up.
        new_release: Draw new noise and spend again, though the same release was made before.
        report: Told what the data holder should know. Its lines may quote the data.
        **reading: Keys of `SiteSettings`, such as use or exclude.

    Raises:
        InputError: The source or an option is wrong, or the policy forbids the release.
    """
    from fedpc_sites.reading.dictionary.parsing import read_dictionary

    plan = SitePlan.own(source, settings, reading, None if isinstance(policy, Policy) else policy)
    rules = policy if isinstance(policy, Policy) else plan.policy or Policy()
    agreed = (
        dictionary if isinstance(dictionary, Dictionary | None) else read_dictionary(dictionary)
    )
    plan = replace(plan, policy=rules, dictionary=agreed)
    if epsilon is None and (delta is not None or new_release):
        raise InputError("--delta and --new-release are for a private summary. Add --epsilon.")
    _require_free(Path(out))
    _require_allowed(plan, rules, private=epsilon is not None)
    folder = Path(state) if state else folder_for_summaries()
    secret = secret_in(folder)
    busy = f"The state in {str(folder)!r} is in use. Wait, or give another --state."
    with held_alone(folder, busy), AuditLog.open(folder) as log:
        if epsilon is None:
            release = _plain(plan, rules, secret, report)
        else:
            guarantee = float(epsilon), DELTA if delta is None else float(delta)
            release = _private(plan, rules, secret, guarantee, log, new_release, report)
        # What is spent is on disk before the file is.
        log.record_release(release, Path(out).absolute())
    write_atomically(out, release.content)
    return json.decode(release.content, type=Summary)


def _plain(plan: SitePlan, policy: Policy, secret: bytes, report: Report) -> Release:
    from fedpc_sites.boundary.gate import Gate

    data = plan.load()
    data.require_no_departures(plan.name)
    site, samples = data.description, data.in_label_order()
    with errors_at(f"Site {plan.name!r}"):
        if site.design:
            raise _cannot_carry(site.design)
        if len(site.variables) < 2:
            raise InputError("a summary needs two variables. `fedpc-site check` shows what it has.")
        gate = Gate(policy, site, samples)
        matrices = gate.summarise(samples)
    for line in floored_columns(site, gate.floored):
        report(line)
    if len(matrices) < len(samples):
        pooled = policy.fewest_subjects(site.has_subjects()) > 1
        report(
            f"The policy's `min_subjects` has pooled the {len(samples)} samples into one."
            if pooled
            else f"{len(samples) - len(matrices)} samples have too few rows, and are left out."
        )
    names = [variable.name for variable in site.variables]
    entries = filter(None, map(plan.selection().entry, names))
    origin = _keyed(secret, *(it.values[:, :: 1 + it.rows // 1000].tobytes() for it in samples))
    said = Summarised("plain", origin, {entry.name: coding_of(entry) for entry in entries})
    site = structs.replace(site, notes=for_a_study(site.notes, names), summary=said)
    return Release(Summary.of(site, matrices).encoded())


def _private(
    plan: SitePlan,
    policy: Policy,
    secret: bytes,
    guarantee: tuple[float, float],
    log: AuditLog,
    new_release: bool,
    report: Report,
) -> Release:
    """The rows go to the curator, and into a digest that stays in the audit log."""
    from fedpc_sites.summaries.curator import Curator, concentrated_budget
    from fedpc_sites.summaries.people import read_people
    from fedpc_sites.summaries.private import private_matrix

    concentrated_budget(*guarantee)
    with errors_at(f"Site {plan.name!r}"):
        selection = plan.selection()
        if designs := [*selection.roles, *["follow-up"] * bool(selection.follow_up)]:
            raise _cannot_carry(designs)
        entries, values, departures = read_people(plan, selection)
    for departure in departures:
        report(f"{departure} Left so, an unknown cell is a gap, and a value is cut to its range.")
    place = plan.source, plan.settings.sheet, plan.settings.array
    path = ascii(list(map(str, place))) if is_path(plan.source) else ""
    asked = Release(
        b"",
        *guarantee,
        terms=_keyed(secret, json.encode([entries, guarantee])),
        source=path,
        rows=_keyed(secret, values.tobytes()),
    )
    if not new_release and (earlier := _earlier(log, asked)):
        report("This release was made before. The file is the same, and nothing more is spent.")
        return earlier
    _require_budget(policy, log, *guarantee)

    matrix = private_matrix(Curator(values, *guarantee), entries)
    variables = (
        Variable(
            entry.name,
            "discrete" if entry.is_category else "continuous",
            numeric=entry.kind != "nominal",
            randomised=selection.is_randomised(entry.name),
        )
        for entry in entries
    )
    origin = _keyed(secret, path.encode()) if path else os.urandom(16).hex()
    said = Summarised("private", origin, {it.name: coding_of(it) for it in entries}, *guarantee)
    site = Description(tuple(variables), 1, matrix.rows, summary=said)
    return asked._replace(content=Summary.of(site, [matrix]).encoded())


def _earlier(log: AuditLog, asked: Release) -> Release | None:
    """Find the same release. A new one must be asked for, since it shows that the rows changed.

    Another source's release will not do: equal files would show that the two have equal rows.
    """
    alike = [it for it in log.releases() if (it.terms, it.source) == (asked.terms, asked.source)]
    if same := [it for it in alike if it.rows == asked.rows]:
        return same[-1]
    if asked.source and alike:
        raise InputError(
            "This release was made before, and the table has changed since. To spend as much again "
            "on the new table, add --new-release."
        )
    return None


def _require_budget(policy: Policy, log: AuditLog, epsilon: float, delta: float) -> None:
    budgets = policy.epsilon_budget, policy.delta_budget
    for name, spent, more, budget in zip(
        ("epsilon", "delta"), log.privacy_spent(), (epsilon, delta), budgets, strict=True
    ):
        if spent + more > budget and not math.isclose(spent + more, budget):
            raise InputError(
                f"--{name} {more:g} is more than is left: earlier releases have spent {spent:g} of "
                f"the policy's `{name}_budget` of {budget:g}. `fedpc-site audit` lists them."
            )


def _require_allowed(plan: SitePlan, policy: Policy, *, private: bool) -> None:
    refusals = {
        "It is a summary already. Give the table that it was made of.": plan.is_summary(),
        f"The policy's term ended on {policy.expires}.": policy.has_expired,
        "The policy answers only under masks, which a file cannot have.": policy.masked,
        'The policy has summaries = "none".': policy.summaries == "none",
        'The policy has summaries = "private". Add --epsilon.': policy.summaries == "private"
        and not private,
    }
    for refusal, applies in refusals.items():
        if applies:
            raise InputError(f"Site {plan.name!r} gives no summary. {refusal}")


def _require_free(out: Path) -> None:
    if out.suffix != SUMMARY_SUFFIX:
        raise InputError(f"--out must end in {SUMMARY_SUFFIX}, as in {out.stem}{SUMMARY_SUFFIX}.")
    try:
        if out.exists():
            Summary.read(out)
    except InputError:
        raise InputError(f"{str(out)!r} exists, and is no summary. Choose another --out.") from None


def _cannot_carry(designs: Any) -> InputError:
    once = " Or keep one row of each cluster with --one-row-per." * ("cluster" in designs)
    return InputError(
        f"a summary cannot carry its design: {listed(f'--{it}' for it in designs)}. Take part "
        f"with `fedpc-site serve`, whose tests allow for it.{once}"
    )


def _keyed(secret: bytes, *parts: Any) -> str:
    digest = hmac.new(secret, b"summary", "sha256")
    for part in parts:
        digest.update(part)
    return digest.hexdigest()[:32]
