"""Sketches on any server that speaks Redis's protocol, alone or as a cluster. Only redis-py talks to it."""

import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from itertools import count, islice
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

from redis import Redis, RedisCluster
from redis.backoff import NoBackoff
from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot
from redis.exceptions import AuthenticationError, RedisClusterException, RedisError, ResponseError
from redis.retry import Retry

from hll import Form, Sketch, forms
from hll.cli.errors import Failure

T = TypeVar("T")
Command = tuple[str | bytes | int, ...]

BATCH = 256  # keys to a round trip: 3 MB of dense sketches
OPTIONS: dict[str, Any] = {
    "protocol": 2,
    "encoding_errors": "surrogateescape",  # a key's name can be any bytes
    "socket_connect_timeout": 5,
    "socket_timeout": 60,
    "retry": Retry(NoBackoff(), 0),
}


class Request(NamedTuple):
    """Commands for the shard that holds a key. Several of them run as one transaction."""

    key: str
    commands: Sequence[Command]


class Store:
    def __init__(self, url: str) -> None:
        self.url = url
        try:
            parts = urlsplit(url)
            self.name = parts.netloc.rpartition("@")[2] or parts.path  # without the password
            if parts.scheme != "unix" and not (parts.path.strip("/") or "0").isdecimal():
                raise ValueError  # redis-py would use database 0
            self._server = Redis.from_url(url, **OPTIONS)
        except ValueError:
            raise Failure("a server's URL looks like redis://host:6379/0, rediss://host:6379 or unix:///path") from None
        with self._talking():
            information: Any = self._server.info("cluster")
            clustered = information.get("cluster_enabled")
            self._cluster: Any = RedisCluster.from_url(url, **OPTIONS) if clustered else None

    def __reduce__(self) -> tuple[type["Store"], tuple[str]]:
        return Store, (self.url,)

    @cached_property
    def has_forms(self) -> bool:
        """Whether the server holds sketches beyond Redis's."""
        [reply] = self._pipeline(self._server, [Request("", [("HLL.INFO",)])])
        return "unknown command" not in str(reply).lower()

    def scan(self, glob: str) -> set[str]:
        with self._talking():
            found = (key for shard in self._shards() for key in shard.scan_iter(glob, count=1000))
            return {key.decode(errors="surrogateescape") for key in found}

    def other_databases(self) -> dict[str, int]:
        """Return how many keys each database holds that the URL does not name."""
        with self._talking():
            databases: Any = self._server.info("keyspace")
        ours = f"db{self._server.get_connection_kwargs().get('db', 0)}"
        return {name: figures["keys"] for name, figures in databases.items() if name != ours}

    def each(self, command: str, keys: Iterable[str], *arguments: int) -> Iterator[Any]:
        return self.ask(Request(key, [(command, key, *arguments)]) for key in keys)

    def ask(self, requests: Iterable[Request]) -> Iterator[Any]:
        """Yield each request's reply, or its transaction's list of them.

        If a key holds something else than was asked for, its reply is a ResponseError. Any other error is raised.
        """
        for batch in batches(requests):
            places = defaultdict(list)
            with self._talking():
                for place, request in enumerate(batch):
                    places[self._shard_of(request.key)].append(place)
            replies: dict[int, Any] = {}
            for shard, its in places.items():
                replies.update(zip(its, self._pipeline(shard, [batch[place] for place in its]), strict=True))
            for place, request in enumerate(batch):
                reply = replies[place]
                for part in reply if isinstance(reply, list) else [reply]:
                    if isinstance(part, Exception) and not str(part).startswith(("WRONGTYPE", "INVALIDOBJ")):
                        raise Failure(f"{self.name} refused key '{request.key}': {part}")
                yield reply

    def forms_of(self, keys: Sequence[str]) -> list[Form]:
        """Return the form that each key has, or that the server's key rules would give it."""
        found = []
        for key, reply in zip(keys, self.each("HLL.INFO" if self.has_forms else "PFCOUNT", keys), strict=True):
            if isinstance(reply, ResponseError):
                raise Failure(f"key '{key}' on {self.name} holds something other than a sound sketch")
            if self.has_forms:
                about = dict(zip(reply[::2], reply[1::2], strict=True))
                found.append(Form(about[b"kind"].decode(), about[b"precision"], about[b"hash"].decode()))
            else:
                found.append(forms.REDIS)
        return found

    def merging(self, key: str, sketch: Sketch, milliseconds: int | None) -> list[Command]:
        """Return the transaction that merges a sketch into a key. Only a key that it creates gets the lifetime."""
        data = sketch.to_bytes()
        create = ("SET", key, data, "NX", *expiry(milliseconds))
        if self.has_forms:
            return [create, ("HLL.IMPORT", key, data)]
        # Redis merges only from a key, and in a cluster only from one in the same slot.
        tag = f"{{{_slot_tags()[self._cluster.keyslot(key)]}}}" if self._cluster else ""
        scratch = f"{tag}{key}:{secrets.token_hex(8)}"
        return [create, ("SET", scratch, data), ("PFMERGE", key, scratch), ("DEL", scratch)]

    def _shards(self) -> list[Redis]:
        if self._cluster is None:
            return [self._server]
        return [self._cluster.get_redis_connection(node) for node in self._cluster.get_primaries()]

    def _shard_of(self, key: str) -> Redis:
        if self._cluster is None:
            return self._server
        shard: Redis = self._cluster.get_redis_connection(self._cluster.get_node_from_key(key))
        return shard

    def _pipeline(self, shard: Redis, requests: Sequence[Request]) -> Iterator[Any]:
        """redis-py would make one transaction of a whole pipeline, which a cluster refuses, so send MULTI by hand."""
        pipeline: Any = shard.pipeline(transaction=False)
        pipeline.response_callbacks = {}
        scripts = [[("MULTI",), *commands, ("EXEC",)] if len(commands) > 1 else commands for _, commands in requests]
        for script in scripts:
            for command in script:
                pipeline.execute_command(*command)
        with self._talking():
            replies = iter(pipeline.execute(raise_on_error=False))
        for script in scripts:
            its = list(islice(replies, len(script)))
            yield next((reply for reply in its if isinstance(reply, Exception)), its[-1])

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except AuthenticationError:
            raise Failure(f"{self.name} wants its password, as in redis://:PASSWORD@{self.name}") from None
        except (RedisError, RedisClusterException) as error:
            raise Failure(f"cannot use the server at {self.name}: {error}") from None


def expiry(milliseconds: int | None) -> Command:
    return () if milliseconds is None else ("PX", milliseconds)


def batches(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, BATCH)), [])


@cache
def _slot_tags() -> dict[int, int]:
    """Return, for each slot, a number that as a hash tag leads to it."""
    tags: dict[int, int] = {}
    numbers = count()
    while len(tags) < REDIS_CLUSTER_HASH_SLOTS:
        number = next(numbers)
        tags[key_slot(b"%d" % number)] = number
    return tags
