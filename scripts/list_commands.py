"""Prints docs/commands.md, from the declarations. `make docs` runs it."""

from collections import defaultdict

from server.catalogue.redis_commands import GROUP_OF, SUBCOMMANDS_OF
from server.commands import COMMANDS
from server.commands.registry import every_command

TITLES = {
    "hyperloglog": "Sketches",
    "string": "Strings",
    "generic": "Keys",
    "transactions": "Transactions",
    "connection": "Connection",
    "pubsub": "Publish and subscribe",
    "server": "Server",
    "cluster": "Cluster",
}

print("""# Commands

<!-- Generated from the declarations in server/commands/ by `make docs`. -->

The commands that Redis also has are tested beside it, in RESP2 and RESP3.
`redis-cli` shows this reference too: try `help pfadd` or `help @string`.""")

for group, title in TITLES.items():
    print(f"\n## {title}\n\n| Command | What it does |\n|---|---|")
    for command in sorted(every_command(), key=lambda command: command.name):
        if command.group == group and command.handler and not command.name.endswith("|help"):
            print("| `{}` | {} |".format(*(text.replace("|", r"\|") for text in (command.syntax, command.summary))))

absent = defaultdict(list)
for name, group in GROUP_OF.items():
    if name not in COMMANDS:
        absent[group].append(name.upper())

print("""
## Redis's commands that are absent

Their error starts with `ERR unknown command` or `ERR unknown subcommand`, and says that Redis has the command but this
server does not.

| Group | Absent |
|---|---|""")
for group, names in absent.items():
    print(f"| {group} | {', '.join(names) if group in TITLES else 'all'} |")

print("\n| Command | Absent subcommands |\n|---|---|")
for container, names in SUBCOMMANDS_OF.items():
    if lacking := [name.upper() for name in names if name.encode() not in COMMANDS[container].subcommands]:
        print(f"| {container.upper()} | {', '.join(lacking)} |")
