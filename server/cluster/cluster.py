"""What a node knows of its cluster, and where it sends the requests that are not its own.

A node never answers for another shard's slots, whatever it is told. Wrong knowledge of who is primary can therefore
send a client the long way round, but not to a node that lacks its keys.
"""

from __future__ import annotations

import asyncio
import logging
from bisect import bisect_right
from typing import TYPE_CHECKING, NoReturn

from server.cluster import admission
from server.cluster.addresses import Address
from server.cluster.place import FILE_NAME, Place, is_here
from server.cluster.router import Router, RoutingError
from server.cluster.sentinels import Member, Sentinels, Shard

if TYPE_CHECKING:
    from server.state import Server

log = logging.getLogger(__name__)


class Cluster:
    def __init__(self, server: Server, place: Place, address: Address) -> None:
        self._server, self.place = server, place
        self.address = address  # this node's own, spelled as the others know it
        self._shards = [Shard(Member(node)) for node in place.nodes]
        self._ends = [place.slots_of(number).stop for number in range(len(place.nodes))]
        # A primary that restarts may have been replaced meanwhile, and must not serve what it has since missed.
        self._confirmed = not server.settings.cluster_sentinels
        self._router = server.dispatcher.router = Router(place.slots, self._redirect)
        server.storage.notes[admission.SLOTS_NOTE] = admission.spell(place.slots).encode()
        server.settings.follow("replicaof", lambda _: self._review_role())

    def keep_place(self) -> None:
        if not (self._server.settings.dir / FILE_NAME).exists():
            self.place.write(self._server.settings.dir)
        log.info("This node is %s, in %s, with slots %s", self.address, self.place, admission.spell(self.place.slots))

    async def learn_forever(self) -> NoReturn:
        await Sentinels(self._server.settings, len(self._shards), self._learn).listen_forever()

    @property
    def is_down(self) -> bool:
        """Whether this node can neither serve its own slots nor say who does."""
        is_named = self._shards[self.place.shard].primary.address == self.address
        return not self._confirmed or (is_named and not self._router.is_primary)

    def shards(self) -> list[Shard]:
        """Return every shard's members. This node is among them, and up, even if no Sentinel has seen that yet."""
        shards, own = list(self._shards), self._shards[self.place.shard]
        myself = Member(self.address, offset=self._server.replication.offset())
        if own.primary.address == self.address:
            shards[self.place.shard] = own._replace(primary=myself)
        else:
            others = [replica for replica in own.replicas if replica.address != self.address]
            shards[self.place.shard] = own._replace(replicas=tuple(sorted([*others, myself])))
        return shards

    def _redirect(self, slot: int, replica_will_do: bool) -> None:
        number = bisect_right(self._ends, slot)
        if number == self.place.shard:
            link = self._server.replication.link
            if replica_will_do and link and link.state != "stopped" and (link.state == "connected" or link.down_since):
                return  # it has been in step with its primary, and is not just empty
            if self.is_down:
                raise RoutingError("CLUSTERDOWN The cluster is down")
        raise RoutingError(f"MOVED {slot} {self._shards[number].primary.address}")

    async def _learn(self, number: int, shard: Shard) -> None:
        if number == self.place.shard:
            self.address = await self._find_myself([shard.primary, *shard.replicas])
            self._confirmed = True
        if shard.primary.address != self._shards[number].primary.address:
            log.info("The primary of shard %d is now %s", number, shard.primary.address)
        self._shards[number] = shard
        self._review_role()

    async def _find_myself(self, members: list[Member]) -> Address:
        """Sentinel may spell this node's address in another way, and takes some seconds to learn a new run id."""
        for member in members:
            if member.run_id == self._server.run_id or member.address == self.address:
                return member.address
        for member in members:
            if await asyncio.to_thread(is_here, member.address, self._server.settings):
                return member.address
        return self.address

    def _review_role(self) -> None:
        is_named = self._confirmed and self._shards[self.place.shard].primary.address == self.address
        self._router.is_primary = is_named and self._server.settings.replicaof is None
