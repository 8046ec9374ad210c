"""The subcommands, one module for each family. Each imports what it needs only as it runs."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable

# Adds a subcommand from its name, its function and its help text.
type AddCommand = Callable[[str, Callable[[Namespace], None], str], ArgumentParser]
