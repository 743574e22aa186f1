"""Makes downlinks, and takes them through the three parts."""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np

from waves.quickview.link import Assembler, Block, Decoded, Synchroniser, Transmitter, decode_block
from waves.quickview.profile import Profile, load_profile

SNPP, METEOR, ZY = map(load_profile, ("snpp", "meteor-lrpt", "zy1-02c"))


def profile_of(*stages, **tables):
    return Profile.model_validate({"stages": ("synchronise", *stages), **tables})


def packet(size, random, apid=100):
    return apid.to_bytes(2) + b"\xc0\0" + (size - 7).to_bytes(2) + random.bytes(size - 6)


def on_air(profile, packets, channel=1, **options):
    transmitter = Transmitter(profile, **options)
    return np.concatenate([transmitter.send(channel, b"".join(packets)), transmitter.finish()])


def one_a_frame(profile, count, random, **options):
    """Frames on the air, and the packet that fills each."""
    packets = [packet(profile.zone_length, random) for _ in range(count)]
    return on_air(profile, packets, **options), packets


def bits_of(frames):
    return np.unpackbits(frames.ravel())


def receive(profile, stream, cuts=(), block_bytes=1_000_000):
    stream = bytes(stream) if isinstance(stream, bytes) else stream.tobytes()
    synchroniser, assembler = Synchroniser(profile, block_bytes), Assembler(profile)
    blocks = [block for ends in pairwise([0, *cuts, None]) for block in synchroniser.feed(stream[slice(*ends)])]
    decoded = [decode_block(profile, Block.from_bytes(block.to_bytes())) for block in blocks + synchroniser.finish()]
    yields = [*(assembler.add(Decoded.from_bytes(each.to_bytes())) for each in decoded), assembler.finish()]
    found = [(channel, bytes(data)) for each in yields for channel, data in each.each_packet()]
    assert b"".join(data for _, data in found) == b"".join(each.packets.tobytes() for each in yields)
    return SimpleNamespace(
        frames=[frame.tobytes() for each in yields for frame in each.frames],
        packets=[data for _, data in found],
        channels=[channel for channel, _ in found],
        with_cut=[bytes(data) for each in yields for _, data in each.each_packet(with_cut=True)],
        **{f"n_{name}" if name in ("frames", "packets") else name: n for name, n in vars(assembler.counters).items()},
    )
