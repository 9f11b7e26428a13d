"""SUBSCRIBE, UNSUBSCRIBE and PUBLISH."""

from protocol.values import Null, Push, Value
from server.commands.registry import command
from server.requests.client import Client


@command("SUBSCRIBE channel [channel ...]", "pubsub noscript loading stale")
def subscribe(client: Client, *channels: bytes) -> Value:
    """Listen for the messages that are published to channels."""
    for channel in channels:
        client.server.channels.subscribe(client, channel)
        client.reply.value(Push((b"subscribe", channel, len(client.channels))))
    return Null.NO_REPLY


@command("UNSUBSCRIBE [channel [channel ...]]", "pubsub noscript loading stale")
def unsubscribe(client: Client, *channels: bytes) -> Value:
    """Stop listening to some channels, or to all."""
    if not (channels or client.channels):
        return Push((b"unsubscribe", None, 0))
    for channel in channels or list(client.channels):
        client.server.channels.unsubscribe(client, channel)
        client.reply.value(Push((b"unsubscribe", channel, len(client.channels))))
    return Null.NO_REPLY


@command("PUBLISH channel message", "pubsub loading stale fast")
def publish(client: Client, channel: bytes, message: bytes) -> Value:
    """Send a message to a channel's listeners, here and on the replicas, and return how many there are here."""
    client.server.replication.tell_replicas(b"PUBLISH", channel, message)
    return client.server.channels.publish(client, channel, message)
