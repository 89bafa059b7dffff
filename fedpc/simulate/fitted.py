"""A DAG with fitted parameters, as `fedpc fit` stores it, and rows drawn from it."""

import os
from pathlib import Path
from typing import Literal, Self

import msgspec
import networkx as nx
import numpy as np
import pyarrow as pa
from msgspec import Struct

from fedpc.base.errors import InputError
from fedpc.base.files import StrPath, read_text
from fedpc.base.names import listed, locate
from fedpc.base.version import FORMAT
from fedpc.records.diagnostics import Diagnosed
from fedpc.records.storage import format_of, too_new
from fedpc.simulate.dags import Seed
from fedpc.simulate.models import DiscreteNetwork

FILE_NAME = "model.json"


class Family(Struct):
    """One variable given its `parents`.

    A "table" has a row of chances for each combination of the parents' levels, of which the last
    parent's change fastest. A "linear" family has one row of coefficients and normal `noise` of
    that standard deviation. A "logistic" one has a row for the log odds of each level against the
    first. Their `columns` are the intercept, each measured parent, and each level of a discrete
    parent but its first.
    """

    parents: list[str]
    levels: list[str]
    kind: Literal["table", "linear", "logistic"]
    columns: list[str]
    values: list[list[float]]
    noise: float | None = None


class Model(Struct):
    """A family for each variable, in an order in which parents come first."""

    families: dict[str, Family]

    def sample(self, rows: int, seed: Seed = 0) -> pa.Table:
        """Draw rows. A discrete variable has the names of its levels."""
        rng, drawn, columns = np.random.default_rng(seed), dict[str, np.ndarray](), {}
        for name, family in self.families.items():
            parents = [(drawn[it], len(self.families[it].levels)) for it in family.parents]
            values, cell = np.array(family.values), np.zeros(rows, int)
            if family.kind == "table":
                for codes, levels in parents:
                    cell = cell * levels + codes
                with np.errstate(divide="ignore"):
                    fitted = np.log(values[cell].T)
            else:
                blocks = (it == np.arange(1, k)[:, None] if k else it for it, k in parents)
                fitted = values @ np.vstack([np.ones(rows), *blocks])
            if family.kind == "linear":
                columns[name] = drawn[name] = rng.normal(fitted[0], family.noise or 0)
                continue
            if family.kind == "logistic":
                fitted = np.vstack([np.zeros(rows), fitted])
            drawn[name] = (fitted + rng.gumbel(size=fitted.shape)).argmax(axis=0)
            columns[name] = np.array(family.levels)[drawn[name]]
        return pa.table(columns)

    def dag(self) -> nx.DiGraph:
        dag = nx.DiGraph()
        dag.add_nodes_from(self.families)
        dag.add_edges_from((it, name) for name, own in self.families.items() for it in own.parents)
        return dag

    def network(self) -> DiscreteNetwork:
        """Return the model as tables, or raise an `InputError` if a variable is continuous."""
        states = {name: family.levels for name, family in self.families.items()}
        if measured := [name for name, levels in states.items() if not levels]:
            raise InputError(
                f"BIF holds only discrete variables, and these are not: {listed(measured)}. "
                "A fit takes every column, even one that its graph lacks, so leave them out of it "
                "with --exclude."
            )
        tables = {
            name: np.reshape(own.values, [len(states[it]) for it in (*own.parents, name)])
            for name, own in self.families.items()
        }
        return DiscreteNetwork(self.dag(), states, tables)


class Fitted(Diagnosed, kw_only=True):
    """A graph's parameters.

    Attributes:
        held_out: The mean log likelihood of a row under its own sample's fit to other rows.
        held_out_without_edges: The same if all variables were independent.
        pooled: The model of all sites' rows together, if their levels can be matched.
        sites: Each site's own, with the families that it could fit. Empty under masks.
    """

    format: int = FORMAT
    variables: list[str]
    held_out: float
    held_out_without_edges: float
    pooled: Model | None
    sites: dict[str, Model]

    @classmethod
    def load(cls, folder: StrPath) -> Self:
        """Read the folder that `fedpc fit` wrote, or its model.json."""
        path = Path(folder) / FILE_NAME if Path(folder).is_dir() else Path(folder)
        if not path.is_file():
            raise InputError(f"{os.fspath(folder)!r} holds no model. `fedpc fit` writes one.")
        try:
            if (version := format_of(text := read_text(path))) <= FORMAT:
                fitted = msgspec.json.decode(text, type=cls)
                for model in (fitted.pooled, *fitted.sites.values()):
                    if model and len(model.families) == len(fitted.variables):
                        model.sample(1)
                return fitted
        except (msgspec.DecodeError, LookupError, ValueError) as error:
            raise InputError(f"{str(path)!r} is not as `fedpc fit` writes it: {error}.") from None
        raise too_new(path, version)

    def to_json(self) -> str:
        return msgspec.json.encode(self).decode() + "\n"

    def model(self, site: str | None = None) -> Model:
        """Return the pooled model, or a site's own, or raise an `InputError` if it is not whole."""
        if site is not None and not self.sites:
            raise InputError("The sites answered under masks, so there is only the pooled model.")
        model = self.pooled
        if site is not None:
            model = list(self.sites.values())[locate([site], list(self.sites), where="--site")[0]]
        if model is None:
            raise InputError(f"There is no pooled model. Give --site: {listed(self.sites)}.")
        if lacking := [name for name in self.variables if name not in model.families]:
            raise InputError(f"Site {site!r} could not fit {listed(lacking)}. Drop --site.")
        return model
