"""Answers whose letters are the writer's own choice: the C of an integral, the k of `kπ`."""

from rewardlab.parsers.maths.equivalence import compare_nodes
from rewardlab.parsers.maths.grammar import Answer
from rewardlab.parsers.maths.question import uses_variable
from rewardlab.parsers.maths.scalars import Context
from rewardlab.parsers.maths.tree import Listing, Node, Quantity, Relation, is_call, rename, symbols_in, walk
from rewardlab.parsers.maths.units import DEGREE
from rewardlab.parsers.verdicts import Ruling, undecided

_COUNTERS = frozenset("kmn")
_CONSTANTS = frozenset("CcK")


def compare_answers(reference: Answer, answer: Answer, context: Context) -> Ruling:
    ruling = compare_nodes(reference.node, answer.node, context)
    if ruling and reference.domain and answer.domain and reference.domain != answer.domain:
        return undecided("the same formula, for other numbers")
    if ruling.verdict != "different":
        return ruling
    ours, theirs = _free_symbols(reference.node), _free_symbols(answer.node)
    own, other = ours - theirs, theirs - ours
    are_chosen = bool(own and other) and not any(uses_variable(context.question, name) for name in own | other)
    is_periodic = (
        bool(ours & _COUNTERS and theirs & _COUNTERS) and _has_angle(reference.node) and _has_angle(answer.node)
    )
    is_constant = own | other <= _CONSTANTS and len(ours) > 1
    if len(own) == len(other) == 1 and are_chosen and (is_constant or (is_periodic and own | other <= _COUNTERS)):
        renamed = compare_nodes(reference.node, rename(answer.node, dict(zip(other, own, strict=True))), context)
        if renamed or not is_periodic:
            return renamed
    is_qualified = reference.domain is not None or answer.domain is not None
    if is_periodic or (are_chosen and context.question) or (own and other and is_qualified):
        return undecided("two families of solutions may be the same")
    return ruling


def _free_symbols(node: Node) -> set[str]:
    """The variables, without those that an equation only gives values to."""
    items = node.items if isinstance(node, Listing) else (node,)
    values = (item.terms[-1] if isinstance(item, Relation) and item.signs == ("=",) else item for item in items)
    return {name for value in values for name in symbols_in(value)}


def _has_angle(node: Node) -> bool:
    return any(
        is_call(part, "pi", "degrees") or (isinstance(part, Quantity) and part.unit == DEGREE) for part in walk(node)
    )
