"""`fedpc`, the analyst's program. Commands import their work when run, so --help is instant."""

import click

from fedpc.base.version import VERSION
from fedpc_coordinator.cli.compare import compare
from fedpc_coordinator.cli.contrast import contrast
from fedpc_coordinator.cli.demo import demo
from fedpc_coordinator.cli.dictionary import dictionary
from fedpc_coordinator.cli.estimate import estimate
from fedpc_coordinator.cli.export import export
from fedpc_coordinator.cli.fit import fit
from fedpc_coordinator.cli.learn import learn
from fedpc_coordinator.cli.simulate import simulate
from fedpc_coordinator.cli.study import study
from fedpc_coordinator.cli.test import test
from fedpc_coordinator.cli.validate import validate
from fedpc_coordinator.compile_ahead import compile_ahead, compiling_the_rest
from fedpc_sites.commandline import run_program

_ANALYSES = learn, test, estimate, validate, fit, contrast


@click.group(commands=[demo, *_ANALYSES, study, dictionary, simulate, export, compare])
@click.version_option(VERSION)
def program() -> None:
    """Learn one causal graph from sites that keep their rows, and by default share p-values."""
    click.get_current_context().with_resource(compiling_the_rest())


@program.command("compile")
def compile_kernels() -> None:
    """Compile the default search for this machine now, and not during its first run."""
    compile_ahead()


def main() -> None:
    run_program(program)
