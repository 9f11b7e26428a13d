"""The command line, spelled as redis-server's."""

import argparse
from collections.abc import Sequence
from typing import NoReturn

from server.settings import TABLE, Settings
from server.version import VERSION


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def parse(arguments: Sequence[str] | None = None) -> Settings:
    parser = _Parser(
        prog="hll-server",
        usage="%(prog)s [--SETTING VALUE ...]",
        description="Count distinct things with HyperLogLog, behind the Redis protocol.",
        allow_abbrev=False,
    )
    parser.add_argument("-v", "--version", action="version", version=f"%(prog)s {VERSION}")
    for name, setting in TABLE.items():
        summary = f"{setting.summary} Default: {setting.default or 'none'}."
        parser.add_argument(f"--{name}", dest=name, nargs="+", metavar=setting.kind.metavar, help=summary)
    given = {}
    for name, words in vars(parser.parse_args(arguments)).items():
        try:
            if words is not None:
                given[name] = TABLE[name].kind.parse(" ".join(words))
        except ValueError as reason:
            parser.error(f"--{name}: {reason}")
    return Settings(given)
