"""Changes to numba's compiler that make the kernels quicker to compile.

numba would link, optimise and emit a helper again at each level of calls. Here only a kernel does that.
"""

from typing import Any

from numba.core import codegen, compiler

# Passes for what no helper has: `with`, closures, array expressions and functions that numba itself inlines.
_IDLE = "WithLifting", "InlineClosureLikes", "NopythonRewrites", "InlineInlinables", "InlineOverloads"


class _HelperLibrary(codegen.JITCodeLibrary):
    """A helper's code, kept only to be linked into kernels."""

    attributes: tuple[str, ...]

    def add_ir_module(self, ir_module: Any) -> None:
        for function in ir_module.functions:
            for attribute in self.attributes if function.blocks else ():
                function.attributes.add(attribute)
        super().add_ir_module(ir_module)

    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout
        for function in ll_module.functions:
            if not function.is_declaration:
                manager, builder = self._codegen._function_pass_manager()
                manager.run(function, builder)

    def finalize(self) -> None:
        """Keep the code aside, and emit only its variables, which numba sets."""
        self._own = self._final_module.clone()
        for emitted, kept in zip(self._final_module.functions, self._own.functions, strict=True):
            if not emitted.is_declaration:
                emitted.linkage = "available_externally"
                kept.linkage = "linkonce_odr" if kept.linkage.name == "external" else kept.linkage
        self._codegen._add_module(self._final_module)
        self._finalize_specific()
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """With all that it calls."""
        module = self._own.clone()
        for library in reversed(list(self._callees({}))):
            own = library._own if isinstance(library, _HelperLibrary) else library._get_module_for_linking()
            module.link_in(own, preserve=True)
        return module

    def _callees(self, found: dict[Any, None]) -> dict[Any, None]:
        """Each comes after those that it calls. The linker drops a function that has no caller yet."""
        for library in self._linking_libraries:
            if library not in found and isinstance(library, _HelperLibrary):
                library._callees(found)
            found.setdefault(library)
        return found


class HelperCompiler(compiler.Compiler):
    # Most loops are too short to unroll, and a large caller has no registers to spare.
    attributes = "optsize", "noinline"

    def compile_extra(self, func: Any) -> Any:
        state: Any = self.state
        state.library = _HelperLibrary(state.targetctx.codegen(), func.__qualname__)
        state.library.attributes = self.attributes
        return super().compile_extra(func)

    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [step for step in pipeline.passes if step[0].__name__ not in _IDLE]
        pipeline.finalize()
        return [pipeline]


class InlineCompiler(HelperCompiler):
    """With numba's own `forceinline`, each built-in that it calls would be compiled a second time."""

    attributes = "optsize", "alwaysinline"
