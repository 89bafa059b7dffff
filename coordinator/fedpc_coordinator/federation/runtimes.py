"""Where sites run. A runtime carries requests to sites, all at once, and brings the replies."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

from fedpc.base.choices import RUNTIMES, TESTS, installed_tests, require_choice
from fedpc.base.errors import InputError
from fedpc.knowledge.dictionary import Dictionary
from fedpc.queries.replies import Replies, Reply
from fedpc.queries.resumption import Resumption
from fedpc_coordinator.federation.losses import Losses
from fedpc_coordinator.federation.plans import (
    preview_columns,
    require_choices_known,
    require_distinct_files,
)
from fedpc_sites.boundary.allowance import Allowance
from fedpc_sites.boundary.messages import Description, Request
from fedpc_sites.embedded_ray import require_living_ray, running_ray
from fedpc_sites.plan import SitePlan, require_distinct_rows, usable_cores
from fedpc_sites.transport.actor import ActorSite

Exchange = Callable[[Mapping[str, Request]], Mapping[str, Reply]]
Levels = Callable[[str], dict[str, list[str]]]
_Started = tuple[dict[str, Description], Exchange, dict[str, float], Levels]
# Smaller batches travel inside their call, which is quicker than a trip through the object store.
_LARGE_BATCH = 5000


@dataclass(frozen=True)
class Runtime:
    """Open sites, by name.

    Attributes:
        seconds: How long they took to start and to load.
        finish: Called before closing, unless the work ended in an exception.
        masked_sum: In a masked study, it takes the place of `exchange`. It gets a request in
            the federation's numbering.
        dictionary: The variables that the sites have agreed on.
        resumption: In a study, how a search deals with the journal.
        levels: Outside a study, the names of a site's levels.
    """

    name: str
    descriptions: dict[str, Description]
    exchange: Exchange
    seconds: dict[str, float]
    losses: Losses
    finish: Callable[[], None] = lambda: None
    masked_sum: Callable[[Request], Replies] | None = None
    dictionary: Dictionary | None = None
    resumption: Resumption = field(default_factory=Resumption)
    levels: Levels | None = None


@contextmanager
def start_sites(
    plans: list[SitePlan],
    runtime: str,
    address: str | None = None,
    threads: int | None = None,
    check_names: Callable[[Sequence[str]], object] | None = None,
    allow_lost: int = 0,
) -> Iterator[Runtime]:
    """Open the planned sites, having checked all that can be checked before Ray starts.

    `check_names` gets the column names if they can be known that early. With a cluster's
    address, no file is opened here: the files may be on other machines.
    """
    require_choice("runtime", runtime, RUNTIMES)
    if address and runtime != "ray":
        raise InputError("--ray-address needs --runtime ray. Drop one of the two.")
    if threads is not None and threads < 1:
        raise InputError(f"threads must be 1 or more; got {threads}.")
    losses = Losses(len(plans), allow_lost)
    if not address:
        if plans[0].test not in TESTS:
            require_choice("test", plans[0].test, installed_tests())
        require_distinct_files(plans)
        if runtime == "ray" and (columns := preview_columns(plans)) and check_names:
            check_names(columns)
    starting = _on_ray(plans, threads, address) if runtime == "ray" else _in_process(plans, threads)
    with starting as (descriptions, exchange, seconds, levels):
        require_choices_known(plans[0].shared, descriptions.values())
        allowed = _within_allowances(exchange, plans)
        yield Runtime(
            runtime,
            descriptions,
            allowed,
            seconds,
            losses,
            dictionary=plans[0].dictionary,
            levels=levels,
        )


def _within_allowances(exchange: Exchange, plans: list[SitePlan]) -> Exchange:
    """Apply the budgets and terms of policies. Outside a study, a budget lasts for one run."""
    allowances = {plan.name: Allowance(plan.policy) for plan in plans if plan.policy}

    def allowed(requests: Mapping[str, Request]) -> Mapping[str, Reply]:
        refused = {
            name: asked.refused(reason)
            for name, asked in requests.items()
            if name in allowances and (reason := allowances[name].refusal(len(asked.queries)))
        }
        others = {name: asked for name, asked in requests.items() if name not in refused}
        return {**exchange(others), **refused}

    return allowed


@contextmanager
def _in_process(plans: list[SitePlan], threads: int | None) -> Iterator[_Started]:
    """Hold every site in this process. They answer in turn, so each may use all the cores."""
    started = time.perf_counter()
    with ExitStack() as stack:
        sites = {}
        for plan in plans:
            sites[plan.name] = replace(plan, threads=threads or usable_cores()).open()
            stack.callback(sites[plan.name].close)
        require_distinct_rows(plans, lambda name: sites[name].marks())
        yield (
            {name: site.description for name, site in sites.items()},
            lambda requests: {name: sites[name].answer(asked) for name, asked in requests.items()},
            {"start": 0.0, "load": time.perf_counter() - started},
            lambda name: sites[name].levels(),
        )


@contextmanager
def _on_ray(plans: list[SitePlan], threads: int | None, address: str | None) -> Iterator[_Started]:
    """Give every site an actor. A cluster's resource ``site:NAME`` pins that site to its node."""
    started = time.perf_counter()
    with ExitStack() as stack:
        stack.enter_context(running_ray(address, workers=len(plans)))
        running = time.perf_counter()
        actors = {}
        for plan in plans:
            resource, cores = _placement(plan.name, [other.name for other in plans])
            actors[plan.name] = ActorSite(replace(plan, threads=threads or cores), resource)
            stack.callback(actors[plan.name].close)
        _load_search_kernels()
        try:
            descriptions = {name: actor.describe() for name, actor in actors.items()}
        except InputError as error:
            pinning = " On a cluster, a site's files are read on the node with resource site:NAME."
            raise InputError(f"{error}{pinning * bool(address)}") from None
        if not address:
            require_distinct_rows(plans, lambda name: actors[name].marks())
        seconds = {"start": running - started, "load": time.perf_counter() - running}
        yield descriptions, partial(_fan_out, actors), seconds, lambda name: actors[name].levels()


def _fan_out(actors: Mapping[str, ActorSite], requests: Mapping[str, Request]) -> dict[str, Reply]:
    """Ask all actors at once. A large batch that several get is stored once."""
    import ray

    require_living_ray()
    stored: dict[int, object] = {}
    tickets = {}
    for name, asked in requests.items():
        if len(asked.queries) > _LARGE_BATCH and id(asked.queries) not in stored:
            stored[id(asked.queries)] = ray.put(asked)
        tickets[name] = actors[name].submit(stored.get(id(asked.queries), asked))
    return {name: actors[name].collect(tickets[name], asked) for name, asked in requests.items()}


def _placement(site: str, sites: list[str]) -> tuple[str | None, int]:
    """Return the resource that pins a site, if any, and its share of the cores where it runs."""
    import ray

    for node in ray.nodes():
        resources = node["Resources"]
        if node["Alive"] and f"site:{site}" in resources:
            neighbours = sum(f"site:{other}" in resources for other in sites)
            return f"site:{site}", max(1, int(resources.get("CPU", 1)) // neighbours)
    return None, max(1, usable_cores() // len(sites))


def _load_search_kernels() -> None:
    """Use the wait for the actors: a tiny search loads, or compiles, the coordinator's kernels."""
    import networkx as nx

    from fedpc import Oracle, pc

    pc(Oracle(nx.DiGraph(["ab", "bc"])))
