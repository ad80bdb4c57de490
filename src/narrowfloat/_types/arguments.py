"""Tells what an argument is, without importing the module that defines its class."""

import sys


def is_instance(obj: object, module: str, name: str) -> bool:
    """A library that has not been imported has made no objects."""
    return isinstance(obj, getattr(sys.modules.get(module), name, ()))


def is_block_array(obj: object) -> bool:
    return is_instance(obj, "narrowfloat._scaled.block_array", "BlockArray")


def refuse_block_array(obj: object) -> None:
    """np.asarray would turn one into float32 values without a word."""
    if is_block_array(obj):
        raise TypeError(
            "expected a plain array, but got a BlockArray; call its dequantize() for the values, "
            "or take its data and scales for the codes"
        )
