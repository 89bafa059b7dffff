"""The order in which a matrix or a ring shows the variables: network by network."""

import re
from collections import defaultdict
from typing import NamedTuple

from fedpc.pooling.edge_evidence import shown_names, tiers_of
from fedpc.records.record import Record

# Paul Tol's muted and light schemes, which stay apart for colour-blind readers.
_COLOURS = (
    *("#332288", "#88ccee", "#117733", "#ddcc77", "#aa4499", "#44aa99", "#cc6677", "#999933"),
    *("#882255", "#ee8866", "#77aadd", "#bbcc33", "#ffaabb", "#99ddff", "#aaaa00", "#eedd88"),
)
_GREY = "#98a2ad"
_SCHAEFER = re.compile(r"(?:[0-9]+Networks_)?[LR]H_([A-Za-z]+)_")


class Network(NamedTuple):
    name: str
    colour: str
    members: list[str]


def networks_of(result: Record) -> list[Network]:
    """Group the variables as the atlas does, as names like 'LH_Vis_1' do, or else by tier.

    Without any of these there is one network, with no name.
    """
    members = defaultdict(list)
    for variable, label in shown_names(result).items():
        in_name = _SCHAEFER.match(label)
        members[result.networks.get(variable) or (in_name[1] if in_name else "")].append(variable)
    others = members.pop("", [])
    if not members and (tiers := tiers_of(result)):
        members.update(tiers)
        others = []
    named = [
        Network(name, _COLOURS[at % len(_COLOURS)], variables)
        for at, (name, variables) in enumerate(members.items())
    ]
    return named + [Network("Other" if named else "", _GREY, others)] * bool(others)


def in_order(networks: list[Network]) -> list[str]:
    return [variable for network in networks for variable in network.members]
