"""Let a package export names whose modules load on first use, so that importing it stays cheap."""

import sys
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module


def lazy_exports(
    package: str, names_by_module: Mapping[str, Sequence[str]]
) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """The package's `__getattr__` and `__dir__`. It must import the same names under `TYPE_CHECKING`."""
    homes = {name: f"{package}.{module}" for module, names in names_by_module.items() for name in names}
    namespace = vars(sys.modules[package])

    def load(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        namespace[name] = value = getattr(import_module(homes[name]), name)
        return value

    # Only what `__all__` lists: tools fetch every name in `dir`, and an unlisted one may need a missing package.
    return load, lambda: sorted({*namespace, *namespace["__all__"]})
