import numpy as np
import pandas as pd
import pyarrow as pa

from fedpc.knowledge.dictionary import Dictionary, Entry
from fedpc_coordinator import Federation


def dictionary_for(tables):
    """What an analyst might write: the levels, or a range that is a few times too wide."""

    def entry(name):
        cells = pa.concat_arrays([pa.array(table[name][:20_000].to_pylist()) for table in tables])
        if pa.types.is_string(cells.type):
            stored = tables[0][name].combine_chunks()
            known = stored.dictionary if pa.types.is_dictionary(stored.type) else cells.unique()
            return Entry(name, "nominal", levels=tuple(sorted(known.drop_null().to_pylist())))
        values = np.unique(cells.drop_null())
        if len(values) <= 4:
            levels = tuple(f"{value:g}" for value in values)
            return Entry(name, "binary" if len(values) == 2 else "ordinal", levels=levels)
        bound = float(10 ** np.ceil(np.log10(1.5 * np.abs(values).max())))
        kind = "continuous" if (values % 1).any() or values[0] < 0 else "count"
        return Entry(name, kind, low=0.0 if values[0] >= 0 else -bound, high=bound)

    return Dictionary(tuple(map(entry, tables[0].column_names)))


CHAIN = {"agroup", "ab", "bc"}


def chain(seed, rows=1000, gaps=0.0):
    """group -> a -> b -> c."""
    rng = np.random.default_rng(seed)
    group = rng.choice(3, rows, p=[0.5, 0.3, 0.2])
    a = np.array([0, 1, -1])[group] + rng.normal(size=rows)
    b = 0.7 * a + rng.normal(size=rows)
    table = pd.DataFrame({"a": a, "b": b, "c": -0.7 * b + rng.normal(size=rows)})
    table = table.mask(rng.random(table.shape) < gaps)
    return table.assign(group=np.array(["red", "green", "blue"])[group])


def opened(sources, **options):
    return Federation.open(sources, runtime="inprocess", threads=1, **options)


def pairs_of(result):
    return {"".join(sorted((edge.a, edge.b))) for edge in result.present}
