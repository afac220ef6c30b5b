"""Draws who talks to the gateway, when, and how."""

from math import log

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hedgerow.flows import PACKETS
from hedgerow_datasets.farm_sim.behaviour import Behaviour, Span
from hedgerow_datasets.farm_sim.farm import BEHAVIOURS, CLASSES

EPISODE_SECONDS = 60


def draw_conversations(random: np.random.RandomState, hours: int) -> pl.DataFrame:
    """One row a conversation, earliest first. Times are in seconds from the start."""
    return (
        pl.concat(_draw(behaviour, random, hours) for behaviour in BEHAVIOURS)
        .sort("start", maintain_order=True)
        # Ports are handed out in turn, so that no two conversations fall into one flow.
        .with_columns(
            client_port=pl.when(pl.col("protocol") == "icmp")
            .then(8)
            .otherwise(32_768 + pl.int_range(pl.len()) % 28_000)
        )
    )


def _draw(behaviour: Behaviour, random: np.random.RandomState, hours: int) -> pl.DataFrame:
    episodes = behaviour.episodes * hours
    episode = np.repeat(np.arange(episodes), behaviour.conversations)
    count = len(episode)

    def evenly(span: Span) -> NDArray[np.float64]:
        """A value for each episode, which its conversations share."""
        return random.uniform(*span, episodes)[episode]

    def amount(span: Span, spread: float = 0.3) -> NDArray[np.float64]:
        """The episode's value on a log scale, which each conversation strays from."""
        if span[0] == span[1]:
            return np.full(count, float(span[0]))
        typical = evenly((log(span[0]), log(span[1])))
        return np.clip(random.lognormal(typical, spread), *span)

    start = evenly((0, hours * 3600)) + random.uniform(0, EPISODE_SECONDS, count)
    stack = np.array(behaviour.stacks)[random.choice(len(behaviour.stacks), episodes)][episode]
    port = random.choice(10_000, count) + 1 if behaviour.port is None else behaviour.port
    conversations = pl.DataFrame(
        {
            "start": start,
            "client": random.choice(behaviour.clients, count),
            "port": np.full(count, port),
            "syn_header": stack[:, 0],
            "header": stack[:, 1],
            "requests": amount(behaviour.requests).round().astype(np.int64),
            "request_bytes": amount(behaviour.request_bytes, spread=0.1),
            "reply_bytes": amount(behaviour.reply_bytes, spread=0.1),
            "pause": amount(behaviour.pause),
            "link": amount(behaviour.link),
            "service": amount(behaviour.service),
            "answered": evenly(behaviour.answered),
            "refused": random.random(count) < evenly(behaviour.refused),
            "ignored": random.random(count) < evenly(behaviour.ignored),
            "repeated": evenly(behaviour.repeated),
            "unseen": evenly(behaviour.unseen),
            "client_seq": random.randint(2**32, size=count, dtype=np.int64),
            "gateway_seq": random.randint(2**32, size=count, dtype=np.int64),
        }
    )
    return conversations.with_columns(
        traffic=pl.lit(behaviour.traffic, pl.Enum(CLASSES)),
        protocol=pl.lit(behaviour.protocol, PACKETS["protocol"]),
        standing=behaviour.session == "standing",
        half_open=behaviour.session == "half_open",
    )
