"""Layers with Keras's defaults, which the papers assume, written to be fast on a CPU.

Sequences are laid out `(position, row, channel)`, so that a shift along them is a block of memory.
"""
