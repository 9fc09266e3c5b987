"""Arithmetic on the vectors of `vectors.py`, lane by lane, as NumPy writes it.

Beside a vector, a number stands for that number in every lane. Integers are signed and wrap round,
and `>>` brings in zeros. Nothing is fused or reordered, so every processor gives the same bits.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, type_callable

from .vectors import Vector, repeated

_OPERATIONS = {
    operator.add: ("add", "fadd"),
    operator.sub: ("sub", "fsub"),
    operator.mul: ("mul", "fmul"),
    operator.truediv: ("sdiv", "fdiv"),
    operator.and_: ("and_",),
    operator.or_: ("or_",),
    operator.xor: ("xor",),
    operator.lshift: ("shl",),
    operator.rshift: ("lshr",),
}
_COMPARISONS = {operator.lt: "<", operator.le: "<=", operator.eq: "==", operator.ge: ">="}


def _lanes(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    if isinstance(kind, Vector):
        return value
    return repeated(builder, context.cast(builder, value, kind, vector.dtype), vector.count)


def _apply(builder: Any, operation: Any, a: Any, b: Any) -> Any:
    floats = not isinstance(getattr(a.type, "element", a.type), ir.IntType)
    if operation in (min, max):
        below = _apply(builder, operator.lt, a, b)
        return builder.select(below, a, b) if operation is min else builder.select(below, b, a)
    if operation in _COMPARISONS:
        compare = builder.fcmp_ordered if floats else builder.icmp_signed
        return compare(_COMPARISONS[operation], a, b)
    return getattr(builder, _OPERATIONS[operation][floats])(a, b)


def _binary(operation: Any) -> Any:
    def typed(_: Any, a: Any, b: Any) -> Any:
        vectors = {kind for kind in (a, b) if isinstance(kind, Vector)}
        if len(vectors) != 1:
            return None
        (vector,) = vectors

        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pairs = zip(arguments, signature.args, strict=True)
            lanes = (_lanes(context, builder, *pair, vector) for pair in pairs)
            return _apply(builder, operation, *lanes)

        compares = operation in _COMPARISONS
        return (Vector(types.boolean, vector.count) if compares else vector)(a, b), emit

    return typed


def _register(operation: Any) -> None:
    typed = _binary(operation)

    def result(a: Any, b: Any) -> Any:
        found = typed(None, a, b)
        return found and found[0].return_type

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return typed(None, *signature.args)[1](context, builder, signature, arguments)

    type_callable(operation)(lambda _: result)
    for kinds in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(operation, *kinds)(lower)


def _shuffle(builder: Any, a: Any, b: Any, lanes: Any) -> Any:
    lanes = list(lanes)
    return builder.shuffle_vector(
        a, b, ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    )


def _where(_: Any, mask: Any, vector: Any, other: Any) -> Any:
    """`where(mask, vector, other)`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        others = _lanes(context, builder, arguments[2], other, vector)
        return builder.select(arguments[0], arguments[1], others)

    return vector(mask, vector, other), emit


def _convert(_: Any, vector: Any, dtype: Any) -> Any:
    """`convert(vector, np.float32)`: integers to floats, back towards 0, or to wider floats."""
    result = Vector(dtype.instance_type, vector.count)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        change = builder.fptosi if isinstance(result.dtype, types.Integer) else builder.fpext
        change = builder.sitofp if isinstance(vector.dtype, types.Integer) else change
        return change(arguments[0], context.get_value_type(result))

    return result(vector, dtype), emit


def _view(_: Any, vector: Any, dtype: Any) -> Any:
    """`view(vector, np.int32)`: the same bits as another type of the same width."""
    result = Vector(dtype.instance_type, vector.count)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(result))

    return result(vector, dtype), emit


def _lane(_: Any, vector: Any, at: Any) -> Any:
    """`lane(vector, at)`: `vector[at]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(*arguments)

    return vector.dtype(vector, types.intp), emit


def _take(_: Any, vector: Any, indices: Any) -> Any:
    """`take(vector, indices)`: `vector[indices % 16]`, for 16 bytes and 32 indices."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, kind = arguments[0], arguments[1].type
        taken = wanted = builder.and_(arguments[1], repeated(builder, kind.element(15), 32))
        if takes_quickly():  # LLVM does not always find the shuffle in the loop below.
            name, shape = "llvm.x86.avx2.pshuf.b", ir.FunctionType(kind, [kind, kind])
            twice = _shuffle(builder, table, table, [*range(16)] * 2)
            shuffle = cgutils.get_or_insert_function(builder.module, shape, name)
            return builder.call(shuffle, [twice, wanted])
        for at in map(ir.IntType(32), range(32)):
            item = builder.extract_element(table, builder.extract_element(wanted, at))
            taken = builder.insert_element(taken, item, at)
        return taken

    return indices(vector, indices), emit


def takes_quickly() -> bool:
    """Whether `take` is one instruction on this processor, and not a load for each lane."""
    return "+avx2" in cpu_target.target_context.codegen().magic_tuple()[2]


def _every_fourth(_: Any, vector: Any, first: Any) -> Any:
    """`every_fourth(vector, first)`: `vector[first::4]`, for a constant `first`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = range(first.literal_value, vector.count, 4)
        return _shuffle(builder, arguments[0], arguments[0], lanes)

    return Vector(vector.dtype, vector.count // 4)(vector, first), emit


def _interleave(_: Any, a: Any, b: Any) -> Any:
    """`interleave(a, b)`: `a[0], b[0], a[1], b[1], ...`"""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = (at // 2 + at % 2 * a.count for at in range(2 * a.count))
        return _shuffle(builder, arguments[0], arguments[1], lanes)

    return Vector(a.dtype, 2 * a.count)(a, a), emit


def _running_sum(_: Any, vector: Any, before: Any) -> Any:
    """`running_sum(vector, before)`: `before[-1] + vector.cumsum()`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums, n = arguments[0], vector.count
        for step in (2**power for power in range(n.bit_length() - 1)):
            moved = _shuffle(builder, sums.type(None), sums, range(n - step, 2 * n - step))
            sums = _apply(builder, operator.add, sums, moved)
        carried = _shuffle(builder, arguments[1], arguments[1], [n - 1] * n)
        return _apply(builder, operator.add, sums, carried)

    return vector(vector, vector), emit


def _reduction(operation: Any) -> Any:
    def typed(_: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            rest = arguments[0]
            while half := rest.type.count // 2:
                halves = (_shuffle(builder, rest, rest, range(at, at + half)) for at in (0, half))
                rest = _apply(builder, operation, *halves)
            return builder.extract_element(rest, ir.IntType(32)(0))

        return vector.dtype(vector), emit

    return typed


def _count(_: Any, mask: Any) -> Any:
    """`count(mask)`: how many of its lanes are true."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(arguments[0], ir.IntType(mask.count))
        return builder.ctpop(builder.zext(bits, ir.IntType(64)))

    return types.int64(mask), emit


for _operation in (*_OPERATIONS, *_COMPARISONS):
    _register(_operation)

minimum: Any = intrinsic(_binary(min))
maximum: Any = intrinsic(_binary(max))
total: Any = intrinsic(_reduction(operator.add))
largest: Any = intrinsic(_reduction(max))
where: Any = intrinsic(_where)
convert: Any = intrinsic(_convert)
view: Any = intrinsic(_view)
lane: Any = intrinsic(_lane)
take: Any = intrinsic(_take)
every_fourth: Any = intrinsic(prefer_literal=True)(_every_fourth)
interleave: Any = intrinsic(_interleave)
running_sum: Any = intrinsic(_running_sum)
count: Any = intrinsic(_count)
