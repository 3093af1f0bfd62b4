"""A change to numba's compiler that makes the kernels quicker to compile."""

from typing import Any

from numba.core import codegen, compiler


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


class HelperCompiler(compiler.Compiler):
    """numba would optimise and emit a helper again at each level of calls. This leaves that to the kernel."""

    def compile_extra(self, func: Any) -> Any:
        state: Any = self.state
        state.library = _Unoptimised(state.targetctx.codegen(), func.__qualname__)
        return super().compile_extra(func)
