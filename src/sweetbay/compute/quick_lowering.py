"""Translate a kernel into fewer LLVM instructions than Numba does. See `quick_compiler.py`.

Numba copies an array's whole description to the stack and back for each item that it reads, and clears each variable
after its last use. LLVM removes all that again, but writing, parsing and removing it takes much of the time to compile.
"""

import operator
from collections import Counter
from typing import Any

from numba import config, types
from numba.core import ir
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import get_definition, guard
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering
from numba.cpython.builtins import do_minmax
from numba.extending import intrinsic


class _Lower(Lower):
    def pre_lower(self) -> None:
        super().pre_lower()
        assignments = Counter(
            assignment.target.name for block in self.blocks.values() for assignment in block.find_insts(ir.Assign)
        )
        # What the first block sets, and no other, needs no place on the stack. Most arguments are of this kind.
        first = (assignment.target.name for assignment in self.blocks[self.firstblk].find_insts(ir.Assign))
        self._set_once = dict.fromkeys(name for name in first if assignments[name] == 1)

    def storevar(self, value: Any, name: str, argidx: int | None = None) -> None:
        if name in self._set_once:
            self._set_once[name] = value
        else:
            super().storevar(value, name, argidx)

    def loadvar(self, name: str) -> Any:
        return self._set_once[name] if name in self._set_once else super().loadvar(name)

    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        signature = self.fndesc.calltypes[expr]
        if op in (operator.pow, operator.ipow) or not all(isinstance(kind, types.Number) for kind in signature.args):
            return super().lower_binop(resty, expr, op)
        # Only powers have special code for a constant, which Numba looks for in three ways.
        args = self._load_as(expr.lhs, signature.args[0]), self._load_as(expr.rhs, signature.args[1])
        result = self.context.get_function(op, signature)(self.builder, args)
        return self.context.cast(self.builder, result, signature.return_type, resty)

    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        if not _is_one_item(*signature.args):
            return super().lower_getitem(resty, expr, value, index, signature)
        item_type = signature.args[0].dtype
        item = self.context.unpack_value(self.builder, item_type, self._address(value, index, signature))
        return self.context.cast(self.builder, item, item_type, resty)

    def lower_setitem(self, target: Any, index: Any, value: Any, signature: Any) -> Any:
        if not _is_one_item(*signature.args[:2]):
            return super().lower_setitem(target, index, value, signature)
        item_type = signature.args[0].dtype
        item = self.context.cast(self.builder, self._load_as(value, signature.args[2]), signature.args[2], item_type)
        return self.context.pack_value(self.builder, item_type, item, self._address(target, index, signature))

    def _load_as(self, variable: Any, wanted: Any) -> Any:
        return self.context.cast(self.builder, self.loadvar(variable.name), self.typeof(variable.name), wanted)

    def _address(self, variable: Any, index: Any, signature: Any) -> Any:
        """`data + (i * shape[1] + j) * shape[2] + k ...`, where a negative index counts from the end."""
        builder, (array_type, index_type) = self.builder, signature.args[:2]
        array, indices = self._load_as(variable, array_type), self._load_as(index, index_type)
        field = self.context.data_model_manager[array_type].get_field_position
        offset = None
        for axis, kind in enumerate(_index_types(index_type)):
            position = indices if index_type is kind else builder.extract_value(indices, axis)
            position = self.context.cast(builder, position, kind, types.intp)
            length = builder.extract_value(array, [field("shape"), axis])
            if kind.signed:
                is_negative = builder.icmp_signed("<", position, position.type(0))
                position = builder.select(is_negative, builder.add(position, length), position)
            offset = position if offset is None else builder.add(builder.mul(offset, length), position)
        return builder.gep(builder.extract_value(array, field("data")), [offset])


def _index_types(index: Any) -> list[Any]:
    return list(index) if isinstance(index, types.BaseTuple) else [index]


def _is_one_item(array: Any, index: Any) -> bool:
    """Whether `array[index]` is a number in a plain array. All else is left to Numba, and so is checking bounds."""
    return (
        type(array) is types.Array
        and array.layout == "C"
        and array.aligned
        and isinstance(array.dtype, types.Number | types.Boolean)
        and 0 < array.ndim == len(_index_types(index))
        and all(isinstance(kind, types.Integer) for kind in _index_types(index))
        and not config.BOUNDSCHECK
    )


@register_pass(mutates_CFG=True, analysis_only=False)
class QuickLowering(NativeLowering):
    _name = "sweetbay_lowering"
    lowering_class = _Lower


def _chooser(is_better: Any) -> Any:
    @intrinsic
    def choose(typing: Any, one: Any, other: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return do_minmax(context, builder, signature.args, args, is_better)

        return typing.unify_types(one, other)(one, other), emit

    return choose


_CHOOSERS = {"min": _chooser(operator.lt), "max": _chooser(operator.gt)}


@register_pass(mutates_CFG=False, analysis_only=False)
class InlineMinAndMax(FunctionPass):
    """Numba's `min` and `max` are functions, each compiled for each pair of types. Here they are one comparison."""

    _name = "sweetbay_min_and_max"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for call in block.find_exprs("call"):
                callee = guard(get_definition, state.func_ir, call.func)
                if (
                    isinstance(callee, ir.Global)
                    and len(call.args) == 2
                    and (callee.value is min or callee.value is max)
                ):
                    callee.name, callee.value = f"{callee.name}_of_two", _CHOOSERS[callee.value.__name__]
        return False
