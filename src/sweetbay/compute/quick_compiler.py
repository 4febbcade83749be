"""Compile kernels with less work than Numba does. This leans on private names, so it is for tested releases only.

Numba makes machine code for each function on its own and again inside each caller, and does all that anew for each
constant that a caller passes. Here a kernel that another calls is only translated, once, and the caller optimises both.
"""

from collections.abc import Callable
from typing import Any, ClassVar

from numba import types
from numba.core import compiler, typed_passes, typing, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import CPUDispatcher

from sweetbay.compute.quick_lowering import InlineMinAndMax, QuickLowering

_NEEDLESS_PASSES = {
    untyped_passes.InlineClosureLikes,  # Kernels have no comprehensions,
    typed_passes.NopythonRewrites,  # no array expressions,
    typed_passes.IRLegalization,  # and no references to release after a variable's last use.
    typed_passes.AnnotateTypes,  # This serves only `inspect_types`.
}


class QuickKernel(CPUDispatcher):
    """What `numba.njit` returns, except that it answers other kernels' calls from translations of its own."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        super().__init__(function, {}, options | {"nopython": True, "boundscheck": None}, _Compiler)
        self._translations: dict[tuple[Any, ...], Any] = {}

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Numba asks this for the types of a call from another kernel."""
        parameters, args = self._compiler.fold_argument_types(args, kws)
        args = tuple(map(types.unliteral, args))
        if args not in self._translations:
            self._translations[args] = self._translate(args)
        name, signature = self.py_func.__name__, self._translations[args].signature
        return typing.make_concrete_template(name, name, [signature]), parameters, args, {}

    def get_overload(self, args: Any) -> Any:
        """And this for the key under which it finds the code."""
        return self._translations[tuple(args)].fndesc

    def _translate(self, args: tuple[Any, ...]) -> Any:
        flags = compiler.Flags()
        self.targetdescr.options.parse_as_flags(flags, self.targetoptions)
        flags.no_compile = flags.no_cpython_wrapper = True
        library = _Translation(self.targetctx.codegen(), self.py_func.__name__)
        result = compiler.compile_extra(
            self.typingctx, self.targetctx, self.py_func, args, None, flags, {}, library, _Compiler
        )
        self.targetctx.insert_user_function(result.fndesc, result.fndesc, [library])
        return result


class _Compiler(compiler.Compiler):
    def define_pipelines(self) -> list[Any]:
        if self.state.library is None:
            self.state.library = _MachineCode(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
            self.state.library.enable_object_caching()
        self.state.typingctx = _Typing(self.state.typingctx)
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (QuickLowering if kind is typed_passes.NativeLowering else kind, description)
            for kind, description in pipeline.passes
            if kind not in _NEEDLESS_PASSES
        ]
        pipeline.add_pass_after(InlineMinAndMax, untyped_passes.IRProcessing)
        pipeline.finalize()
        return [pipeline]


class _Typing:
    """Numba's typing context, with a memory. Else it tries every meaning of `+` for each `+`, several times over."""

    _answers: ClassVar[dict[tuple[Any, ...], Any]] = {}

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, args: Any, kws: Any) -> Any:
        question = function, tuple(args), tuple(dict(kws).items())
        if question not in self._answers:
            self._answers[question] = self._context.resolve_function_type(function, args, kws)
        return self._answers[question]


class _MachineCode(JITCodeLibrary):
    """LLVM optimises once. Numba's two earlier rounds serve to remove reference counts, and kernels have none."""

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if function.name.startswith("_ZN7cpython"):  # It only unpacks the arguments of a call from Python.
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        manager, builder = self._codegen._module_pass_manager()
        manager.run(self._final_module, builder)


class _Translation(_MachineCode):
    """LLVM's instructions, kept only to be linked into callers."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
