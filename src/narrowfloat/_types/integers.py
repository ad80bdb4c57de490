"""The narrow integers."""

from types import MappingProxyType

from .. import _narrowfloat
from .families import remember

INTEGER_FORMATS = {format.name: format for format in _narrowfloat.builtin_integers()}

integers = MappingProxyType(
    {
        name: _narrowfloat.register_integer(format, f"narrowfloat.{name}")
        for name, format in INTEGER_FORMATS.items()
    }
)
for _name, _scalar_type in integers.items():
    remember(_scalar_type, INTEGER_FORMATS[_name].bits)
