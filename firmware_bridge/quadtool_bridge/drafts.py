"""Numba's compiler, made to optimise code only once.

Numba optimises each function and makes its machine code, and then does both again in every caller. Here a function
that is inlined stays a draft until it reaches the kernel that Python calls. Nor is the same call typed again and again.
"""

from typing import Any

from llvmlite import binding
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.targetconfig import ConfigStack

_type_call = types.BaseFunction.get_call_type
_typed_calls: dict[tuple[Any, ...], tuple[Any, Any]] = {}


def _type_call_once(function: Any, context: Any, arguments: Any, keywords: Any) -> Any:
    key = function, context, repr(ConfigStack().top()._values), *arguments, *dict(keywords).items()
    if key not in _typed_calls:
        signature = _type_call(function, context, arguments, keywords)
        _typed_calls[key] = signature, function.get_impl_key(signature)
    signature, implementation = _typed_calls[key]
    function._impl_keys[signature.args] = implementation  # a caller with other options may have left its own there
    return signature


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout  # and leave the rest to the passes over the whole module

    def _optimize_final_module(self) -> None:
        inliner = binding.create_new_module_pass_manager()
        inliner.add_always_inliner_pass()
        inliner.run(self._final_module, self._codegen._pass_builder())
        super()._optimize_functions(self._final_module)
        super()._optimize_final_module()


class _Draft(_Library):
    def _optimize_final_module(self) -> None:
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_instruction_combine_pass()
        passes.run(self._final_module, self._codegen._pass_builder())

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # which keeps a copy for the callers
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"
        super()._finalize_final_module()


class KernelCompiler(Compiler):
    library_type: Any = _Library

    def define_pipelines(self) -> Any:
        self.state.library = self.library_type(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        self.state.library.enable_object_caching()
        return super().define_pipelines()

    def _compile_core(self) -> Any:
        before, types.BaseFunction.get_call_type = types.BaseFunction.get_call_type, _type_call_once
        try:
            return super()._compile_core()
        finally:
            types.BaseFunction.get_call_type = before


class DraftCompiler(KernelCompiler):
    library_type = _Draft
