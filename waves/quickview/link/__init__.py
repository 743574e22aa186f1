"""From bits to packets, in three parts: one synchroniser, any number of decoders, one assembler."""

from waves.quickview.link.assembler import Assembler, Yield
from waves.quickview.link.blocks import Block, Decoded
from waves.quickview.link.decoder import decode_block
from waves.quickview.link.synchroniser import Synchroniser
from waves.quickview.link.transmitter import Transmitter, symbol_errors

__all__ = ["Assembler", "Block", "Decoded", "Synchroniser", "Transmitter", "Yield", "decode_block", "symbol_errors"]
