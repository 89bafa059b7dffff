"""A command's options as a TOML file: read by --config, and written beside each result.

No option is listed here. A key is the option's long name, and its metavar tells a path.
"""

import os
import re
import tomllib
from collections.abc import Callable
from difflib import get_close_matches
from functools import partial
from glob import glob
from pathlib import Path
from typing import Any

import click
import cloup
from click.core import ParameterSource

from fedpc.base.errors import InputError, errors_at
from fedpc.base.files import read_text
from fedpc.base.outputs import Outputs
from fedpc.base.version import VERSION
from fedpc_sites.commandline import CommaSeparated, warn

RUN_FILE = "run.toml"
# Each of these discards something, which has to be asked for every time.
_NOT_KEPT = ("fresh", "force")


class Repeatable(cloup.Command):
    """A command that remembers its options as they were given, before any callback."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words, _, _ = self.make_parser(ctx).parse_args(list(args))
        rest = super().parse_args(ctx, args)
        ctx.meta[RUN_FILE] = {
            key: option.type_cast_value(ctx, value)
            for key, option in _by_key(ctx).items()
            for value, source in [option.consume_value(ctx, words)]
            if source is not ParameterSource.DEFAULT and key not in _NOT_KEPT
        }
        return rest


def run_file(outputs: Outputs) -> dict[str, str]:
    """Return, by its name, the file that repeats the running `Repeatable` command."""
    import tomli_w

    if (path := outputs.folder / RUN_FILE).exists() and not outputs.owns(RUN_FILE):
        warn(f"{str(path)!r} is your own file, so this run's options were not written to it.")
        return {}
    ctx = click.get_current_context()
    options, relative = _by_key(ctx), partial(_relative, outputs.folder.resolve())
    keys = {
        key: _moved(options[key], _plain(value, options[key].multiple), Path(), relative)
        for key, value in ctx.meta[RUN_FILE].items()
    }
    text = (
        f"# Written by fedpc {VERSION}. Paths are relative to this file. To run it again:\n"
        f"#     fedpc {ctx.command.name} --config {RUN_FILE}\n{tomli_w.dumps(keys)}"
    )
    # A path may hold bytes that are not text.
    return {RUN_FILE: text.encode(errors="replace").decode()}


def _read(ctx: click.Context, _: click.Parameter, path: Path | None) -> None:
    """Make a file's keys the defaults, so that the command line overrides them."""
    if path is None:
        return
    options, folder, ctx.default_map = _by_key(ctx), path.resolve().parent, {}
    with errors_at(f"--config {str(path)!r}"):
        try:
            keys = tomllib.loads(read_text(path))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"This is not TOML: {error}.") from None
        for key, value in keys.items():
            if not (option := options.get(key.replace("-", "_"))):
                near = "".join(f" Did you mean {it}?" for it in get_close_matches(key, options, 1))
                raise InputError(f"`fedpc {ctx.command.name}` has no option {key!r}.{near}")
            words = _words(option, value)
            words = _moved(option, words, folder, lambda it: _relative(Path.cwd(), folder / it))
            if isinstance(option, click.Argument):
                words = [path for word in words for path in _matches(word)]
            try:
                option.type_cast_value(ctx, words)
            except click.BadParameter as error:
                raise InputError(f"{key}: {error.message}") from None
            ctx.default_map[str(option.name)] = words


config_option = click.option(
    "--config",
    type=Path,
    metavar="FILE",
    is_eager=True,
    expose_value=False,
    callback=_read,
    help=f"Take options from a TOML file, such as the {RUN_FILE} beside a result.",
)


def _by_key(ctx: click.Context) -> dict[str, click.Parameter]:
    options = (option for option in ctx.command.params if option.expose_value)
    return {option.opts[0].lstrip("-").replace("-", "_"): option for option in options}


def _plain(value: Any, repeated: bool) -> Any:
    """Join the lists of an option that takes names and was repeated."""
    if isinstance(value, tuple):
        lists = repeated and all(isinstance(item, tuple) for item in value)
        return [part for item in value for part in item] if lists else list(value)
    return value


def _words(option: click.Parameter, value: Any) -> Any:
    """Turn a key's value into what the command line would hold, so both get the same checks."""
    repeated = option.multiple or option.nargs == -1
    if repeated and isinstance(value, dict):
        value = [f"{name}={item}" for name, item in value.items()]
    if not isinstance(value, list | dict):
        return [str(value)] if repeated or option.nargs > 1 else str(value)
    names = isinstance(option.type, CommaSeparated)
    if not (repeated or names or option.nargs > 1):
        raise InputError(f"{option.opts[0]} takes one value; got {value!r}.")
    words = list(map(str, value))
    return [words] if repeated and names else words


def _moved(option: click.Parameter, value: Any, folder: Path, move: Callable[[Path], str]) -> Any:
    """Apply `move` to the paths in an option's value, which are now relative to `folder`."""
    metavar = option.metavar or ""
    if not re.search("FILE|DIR|SOURCE", metavar):
        return value
    if isinstance(value, list):
        return [_moved(option, item, folder, move) for item in value]
    name, equals, path = str(value).partition("=")
    named = re.search("=|SOURCE", metavar) and name and path and os.sep not in name
    if not named or (folder / value).exists():
        name, equals, path = "", "", str(value)
    return name + equals + move(Path(path).expanduser())


def _relative(folder: Path, path: Path) -> str:
    path = path.absolute()
    # On Windows, no relative path leads to another drive.
    return os.path.relpath(path, folder) if path.drive == folder.drive else str(path)


def _matches(source: str) -> list[str]:
    """Expand a pattern, as the shell would have."""
    matches = [] if Path(source).exists() else sorted(glob(source))  # noqa: PTH207 - may be absolute
    return matches or [source]
