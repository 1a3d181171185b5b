"""Text to structure: answers, maths, tags and tool calls."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rewardlab.parsers.extraction import extract_answer
    from rewardlab.parsers.verdicts import Comparison
    from rewardlab.parsers.verification import compare, verify

__all__ = ["Comparison", "compare", "extract_answer", "verify"]

# The verifier loads on first use, so that rewards which only read tags don't wait for it.
_MODULES = {
    "Comparison": "verdicts",
    "compare": "verification",
    "extract_answer": "extraction",
    "verify": "verification",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return __all__
