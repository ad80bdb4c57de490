"""The narrow integers."""

from types import MappingProxyType

from .. import _narrowfloat
from .families import remember

_registered = _narrowfloat.register_integers()
for _scalar_type, _bits in _registered:
    remember(_scalar_type, _bits)

integers = MappingProxyType({scalar_type.__name__: scalar_type for scalar_type, _ in _registered})
