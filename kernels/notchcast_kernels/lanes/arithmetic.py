"""The code of arithmetic, lane by lane and across the lanes."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate

from notchcast_kernels import lanes
from notchcast_kernels.lanes.types import (
    LANE_NUMBER,
    TRUTHS,
    WIDTH,
    WORD,
    Lanes,
    call,
    common,
    define,
    pick,
)

Code = Callable[..., Any]  # takes a builder and vectors
Codes = dict[str, Code]  # under NumPy's letters for the kinds of number that each is for
_Build, _PARTS = ir.IRBuilder, {"real": 0, "imag": 1}


def _code_for(kind: str, codes: Codes) -> Any:
    return next((code for kinds, code in codes.items() if kind in kinds), None)


def _comparison(sign: str) -> Codes:
    of_floats = _Build.fcmp_unordered if sign == "!=" else _Build.fcmp_ordered  # as Python on NaN
    tests = {"f": of_floats, "i": _Build.icmp_signed, "ub": _Build.icmp_unsigned}
    return {kinds: partial(_compare, test, sign) for kinds, test in tests.items()}


def _compare(test: Code, sign: str, builder: Any, x: Any, y: Any) -> Any:
    return test(builder, sign, x, y)


def _choice(sign: str) -> Codes:
    """As Python's `min` and `max`: the first, unless the second beats it, which NaN never does."""
    return {kinds: partial(_choose, beats) for kinds, beats in _comparison(sign).items()}


def _choose(beats: Code, builder: Any, x: Any, y: Any) -> Any:
    return builder.select(beats(builder, y, x), y, x)


def _elementwise(function: Any, codes: Codes, result: Lanes | None = None) -> None:
    def rule(*operands: Any) -> Any:
        met = any(isinstance(o, Lanes) for o in operands) and common(*operands)
        if met and _code_for(met.kind, codes):
            return (result or met)(*[met] * len(operands))
        return None

    @define(function, rule, Lanes, types.VarArg(Lanes))
    def _(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _code_for(signature.args[0].kind, codes)(builder, *arguments)


_SUM, _MAXIMUM = {"fc": _Build.fadd, "iu": _Build.add}, _choice(">")
for _name, _codes in {
    "add": _SUM,
    "sub": {"fc": _Build.fsub, "iu": _Build.sub},
    "truediv": {"f": _Build.fdiv},
    "mod": {"i": _Build.srem},
    "and": {"iub": _Build.and_},
    "or": {"iub": _Build.or_},
    "xor": {"iub": _Build.xor},
    "rshift": {"i": _Build.ashr},
}.items():
    _elementwise(getattr(operator, f"__{_name}__"), _codes)
    _elementwise(getattr(operator, f"__i{_name}__"), _codes)
for _name, _sign in {"lt": "<", "le": "<=", "eq": "==", "ne": "!=", "ge": ">=", "gt": ">"}.items():
    _elementwise(getattr(operator, _name), _comparison(_sign), TRUTHS)
_elementwise(min, _choice("<"))
_elementwise(max, _MAXIMUM)
_elementwise(abs, {"f": lambda builder, x: call(builder, "fabs", x.type, x)})
_elementwise(math.sqrt, {"f": lambda builder, x: call(builder, "sqrt", x.type, x)})


def _product_rule(*factors: Any) -> Any:
    """A real factor of complex lanes stays real, which halves the work."""
    if not (met := any(isinstance(f, Lanes) for f in factors) and common(*factors)):
        return None
    numbers = (getattr(factor, "dtype", factor) for factor in factors)
    return met(*(met if isinstance(n, types.Complex) else Lanes(met.part) for n in numbers))


@define(operator.mul, _product_rule, Lanes, Lanes)
@define(operator.imul, _product_rule, Lanes, Lanes)
def _product(context: Any, builder: Any, signature: Any, factors: Any) -> Any:
    if signature.return_type.kind != "c":
        return (builder.fmul if signature.return_type.kind == "f" else builder.mul)(*factors)
    x, y = factors if signature.args[0].kind == "c" else factors[::-1]
    places = range(2 * WIDTH)
    if y.type != x.type:
        return builder.fmul(x, pick(builder, y, (place // 2 for place in places)))
    real, imag = (pick(builder, y, (place & ~1 | part for place in places)) for part in (0, 1))
    swapped, signs = pick(builder, x, (place ^ 1 for place in places)), x.type([-1.0, 1.0] * WIDTH)
    return builder.fadd(builder.fmul(x, real), builder.fmul(swapped, builder.fmul(imag, signs)))


@extending.infer_getattr
class _PartTypes(AttributeTemplate):
    key = Lanes

    def generic_resolve(self, held: Lanes, name: str) -> Lanes | None:
        return Lanes(held.part) if held.kind == "c" and name in _PARTS else None


@extending.lower_getattr_generic(Lanes)
def _part(context: Any, builder: Any, _: Lanes, value: Any, name: str) -> Any:
    return pick(builder, value, range(_PARTS[name], 2 * WIDTH, 2))


def _where_rule(condition: Any, *choices: Any) -> Any:
    met = common(*choices)
    return met(TRUTHS, met, met) if met and met.kind != "c" else None


@define(lanes.where, _where_rule, Lanes, Lanes, Lanes)
def _where(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.select(*arguments)


def _convert_rule(value: Any, kind: Any) -> Any:
    return Lanes(kind.dtype)(Lanes(kind.dtype), kind)


@define(lanes.convert, _convert_rule, Lanes, types.NumberClass)
def _convert(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return arguments[0]


def _common_bits_rule(*words: Any) -> Any:
    if any(isinstance(word, Lanes) for word in words):
        return Lanes(types.int32)(Lanes(types.uint32), Lanes(types.uint32))
    return types.int32(types.uint32, types.uint32)


@define(lanes.common_bits, _common_bits_rule, types.Any, types.Any)
def _common_bits(context: Any, builder: Any, signature: Any, words: Any) -> Any:
    return call(builder, "ctpop", words[0].type, builder.and_(*words))


# Across the lanes


def _fold(builder: Any, held: Lanes, vector: Any, codes: Codes) -> Any:
    """Half against half, until one number is left."""
    while (half := vector.type.count // 2) >= held.parts:
        halves = (pick(builder, vector, range(at, at + half)) for at in (0, half))
        vector = _code_for(held.kind, codes)(builder, *halves)
    parts = [builder.extract_element(vector, LANE_NUMBER(place)) for place in range(held.parts)]
    return cgutils.pack_struct(builder, parts) if held.kind == "c" else parts[0]


def _across_rule(value: Any) -> Any:
    if isinstance(value, Lanes):
        return (types.int64 if value == TRUTHS else value.dtype)(value)
    return None


@define(lanes.total, _across_rule, Lanes)
def _total(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    if signature.args[0] == TRUTHS:
        return builder.zext(builder.ctpop(builder.bitcast(*arguments, ir.IntType(WIDTH))), WORD)
    return _fold(builder, signature.args[0], arguments[0], _SUM)


@define(lanes.greatest, _across_rule, Lanes)
def _greatest(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _fold(builder, signature.args[0], arguments[0], _MAXIMUM)
