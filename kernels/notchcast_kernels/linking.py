"""How kernels become machine code: all that an entry point calls is optimised once, inside it.

Numba would optimise each function and make its machine code, then do both again in every caller,
all the way up. Here a kernel stays as LLVM's intermediate code until Python calls it or its caller.
Numba has no public way to ask for that. It took a cold start from 47 s of CPU time to 39 s, and the
public `forceinline`, which also makes cached code agree to the bit, adds a fifth instead.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from numba import types
from numba.core import codegen, compiler, registry

_WRAPPER = "_ZN7cpython"  # how the name of a wrapper for Python starts
_ENVIRONMENT = "_ZN08NumbaEnv"  # and that of a function's globals
_RUNTIME = "NRT_"  # Numba's reference counting, whose calls its own pass must recognise


class Callee(registry.CPUDispatcher):
    """A kernel as other kernels see it."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        super().__init__(function, {}, options | {"no_cpython_wrapper": True})
        self._compiler._customize_flags = _Flags

    def compile(self, signature: Any) -> Any:
        self.targetctx.refresh()  # first, since Numba's runtime does need machine code
        with _making_parts(self.targetctx.codegen()):
            return super().compile(signature)

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """Numba would compile it again for each constant that it is given."""
        return super().get_call_template(tuple(map(types.unliteral, arguments)), keywords)


class EntryPoint(registry.CPUDispatcher):
    """A kernel as Python sees it."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self.callee = Callee(function, options)
        super().__init__(function, {}, options)
        self._compiler.compile = self._link

    @property
    def _numba_type_(self) -> types.Dispatcher:
        return self.callee._numba_type_

    def __reduce__(self) -> str:
        return self.py_func.__qualname__  # by name, as a function is pickled

    def _link(self, arguments: tuple[types.Type, ...], _: object) -> Any:
        """The callee's code, in a wrapper for Python.

        Numba's wrapper would allocate a reference count for each array that Python passes. The
        caller keeps them alive, so they need one only if the result may be a view of them.
        """
        self.callee.compile(arguments)
        part = self.callee.overloads[tuple(arguments)]
        context, description, environment = part.target_context, part.fndesc, part.environment
        if not context.data_model_manager[description.restype].contains_nrt_meminfo():
            context = context.subtarget(enable_nrt=False)
        whole = _Library(context.codegen(), description.qualname)
        whole.environment = description.env_name
        whole.enable_object_caching()
        whole.add_linking_library(part.library)
        with context.push_code_library(whole):
            context.create_cpython_wrapper(whole, description, environment, part.call_helper)
        entry_point = context.get_executable(whole, description, environment)
        return part._replace(library=whole, entry_point=entry_point, metadata={})


class _Library(codegen.JITCodeLibrary):
    """Without a wrapper for Python, it is only a part of others, and gets no machine code.

    With one, it keeps its own copy of each callee. Numba would share whichever copy was loaded
    first, and since copies round differently, fresh and cached code would not agree bit for bit.
    """

    _is_part = False
    environment = ""  # an entry point keeps only its own, since loading one imports its module

    def _optimize_final_module(self) -> None:
        functions = list(self._final_module.functions)
        self._is_part = not any(function.name.startswith(_WRAPPER) for function in functions)
        if self._is_part:
            return
        for function in functions:
            if function.linkage.name == "linkonce_odr" and not function.name.startswith(_RUNTIME):
                function.linkage = "internal"
        for variable in self._final_module.global_variables if self.environment else ():
            if variable.name.startswith(_ENVIRONMENT) and variable.name != self.environment:
                variable.linkage = "internal"
        super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        if not self._is_part:
            super()._finalize_final_module()
        self._finalized = True

    @property
    def codegen(self) -> Any:
        return _NoEnvironment(self._codegen) if self._is_part else self._codegen


class _NoEnvironment:
    """A part has no memory in which to put its environment, which only a wrapper reads."""

    def __init__(self, generator: Any) -> None:
        self._generator = generator

    def __getattr__(self, name: str) -> Any:
        return getattr(self._generator, name)

    def set_env(self, *_: object) -> None:
        pass


class _Flags(compiler.Flags):
    """Numba compares these to look up each operator. Its own way takes an eighth of a compile."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Flags) and self._values == other._values

    def __hash__(self) -> int:
        return len(self._values)


@contextmanager
def _making_parts(generator: Any) -> Iterator[None]:
    """Numba's own helpers, such as `min`, become parts too. Collecting garbage adds a tenth."""
    usual, collecting = generator._library_class, gc.isenabled()
    generator._library_class = _Library
    gc.disable()
    try:
        yield
    finally:
        generator._library_class = usual
        if collecting:
            gc.enable()
