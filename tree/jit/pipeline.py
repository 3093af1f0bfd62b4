"""Changes to numba's compiler that make the kernels quicker to run, and to compile."""

from typing import Any, cast

from numba import types
from numba.core import codegen, compiler, ir
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.typed_passes import NopythonRewrites


def _unsigned(index: Any) -> Any:
    if isinstance(index, types.BaseTuple):
        return types.BaseTuple.from_types([_unsigned(part) for part in cast(Any, index)])
    return types.uintp if isinstance(index, types.Integer) else index


@register_pass(mutates_CFG=False, analysis_only=False)
class _IndexFromTheStart(FunctionPass):
    """Only a constant index may count from an array's end. Testing the others' signs doubles their cost.

    So write `table[-1][j]`, not `table[-1, j]`. With bounds checks on, the second raises an IndexError.
    """

    _name = "index_from_the_start"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> Any:
        for use, call in list(state.calltypes.items()):
            indexes = isinstance(use, ir.SetItem) or getattr(use, "op", None) == "getitem"
            if indexes and isinstance(call.args[0], types.Array):
                array, index, *value = call.args
                del state.calltypes[use]
                state.calltypes[use] = call.replace(args=(array, _unsigned(index), *value))
        return True


class KernelCompiler(compiler.Compiler):
    def define_pipelines(self) -> Any:
        (passes,) = super().define_pipelines()
        passes.add_pass_after(_IndexFromTheStart, NopythonRewrites)
        passes.finalize()
        return [passes]


class _Unoptimised(codegen.JITCodeLibrary):
    """A helper's code, kept only to be linked into its callers."""

    def add_ir_module(self, ir_module: Any) -> None:
        for function in ir_module.functions:
            if function.blocks:  # most loops are short, and unrolling them costs more than it saves
                function.attributes.add("optsize")
                if "alwaysinline" not in function.attributes:  # a large caller has no registers to spare
                    function.attributes.add("noinline")
        super().add_ir_module(ir_module)

    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()
        for own, shared in zip(self._final_module.functions, self._shared_module.functions, strict=True):
            if not own.is_declaration:
                own.linkage = "available_externally"
                shared.linkage = "linkonce_odr" if shared.linkage.name == "external" else shared.linkage


class HelperCompiler(KernelCompiler):
    """numba would optimise and emit a helper again at each level of calls. This leaves that to the kernel."""

    def compile_extra(self, func: Any) -> Any:
        state: Any = self.state
        state.library = _Unoptimised(state.targetctx.codegen(), func.__qualname__)
        return super().compile_extra(func)
