"""Irrational numbers as rational combinations of atoms, compared exactly.

Enclosures tell unequal numbers apart, but no precision shows that two are equal. Roots that are not rational
multiples of each other are linearly independent, so a sum is zero exactly when, with such multiples
grouped, every group's coefficient is.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from fractions import Fraction
from functools import cached_property, total_ordering
from typing import TypeAlias

from knn_reference import enclosures
from knn_reference.enclosures import PRECISIONS, Enclosure
from knn_reference.roots import rational_power

Rational: TypeAlias = Fraction | int
HALF = Fraction(1, 2)


class Atom:
    """`function(*enclosures of the operands, bits)`. Atoms that are built alike are equal."""

    def __init__(self, function: Callable[..., Enclosure], *operands: Exact) -> None:
        self._function = function
        self._operands = operands
        self._form = (function, *map(_form, operands))
        self._hash = hash(self._form)
        self._enclosures: dict[int, Enclosure] = {}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Atom) and self._form == other._form

    def __hash__(self) -> int:
        return self._hash

    def enclose(self, bits: int) -> Enclosure:
        if bits not in self._enclosures:
            operands = (enclose(operand, bits) for operand in self._operands)
            self._enclosures[bits] = self._function(*operands, bits)
        return self._enclosures[bits]

    def over(self, other: Atom) -> Fraction | None:
        """self / other, where that is known to be rational."""
        return Fraction(1) if self == other else None


class Power(Atom):
    """An irrational power of a positive base. `power` makes them."""

    def __init__(self, base: Exact, exponent: Fraction) -> None:
        if exponent == HALF:
            super().__init__(enclosures.sqrt, base)
        else:
            super().__init__(_enclose_power, base, exponent)
        self.base = base
        self.exponent = exponent

    def over(self, other: Atom) -> Fraction | None:
        if not isinstance(other, Power) or other.exponent != self.exponent:
            return None
        if isinstance(self.base, Real) and isinstance(other.base, Real):
            return _power_of_ratio(self.base, other.base, self.exponent)
        if isinstance(self.base, Real) or isinstance(other.base, Real):
            return None
        return rational_power(Fraction(self.base, other.base), self.exponent)


def _enclose_power(base: Enclosure, exponent: Enclosure, bits: int) -> Enclosure:
    return enclosures.exp(enclosures.multiply(enclosures.log(base, bits), exponent, bits), bits)


@total_ordering
class Real:
    """constant + the sum of coefficient × atom. Arithmetic mixes freely with ints and Fractions."""

    def __init__(self, terms: dict[Atom, Rational], constant: Rational = 0) -> None:
        self.terms = terms
        self.constant = constant
        self._enclosures: dict[int, Enclosure] = {}

    def enclose(self, bits: int) -> Enclosure:
        if bits not in self._enclosures:
            result = enclosures.rational(self.constant, bits) if self.constant else None
            for atom, coefficient in self.terms.items():
                term = atom.enclose(bits)
                if coefficient != 1:
                    term = enclosures.multiply(term, enclosures.rational(coefficient, bits), bits)
                result = enclosures.add(result, term, bits) if result else term
            assert result is not None
            self._enclosures[bits] = result
        return self._enclosures[bits]

    @cached_property
    def form(self) -> Hashable:
        return _form(self.constant), frozenset((atom, _form(c)) for atom, c in self.terms.items())

    def __add__(self, other: Exact) -> Exact:
        return total((self, other))

    __radd__ = __add__

    def __neg__(self) -> Exact:
        return self * -1

    def __sub__(self, other: Exact) -> Exact:
        return self + -other

    def __rsub__(self, other: Exact) -> Exact:
        return -self + other

    def __mul__(self, other: Exact) -> Exact:
        if isinstance(other, Real):
            return _product(self, other)
        return _combination({atom: c * other for atom, c in self.terms.items()}, self.constant * other)

    __rmul__ = __mul__

    def __truediv__(self, other: Exact) -> Exact:
        return quotient(self, other)

    def __rtruediv__(self, other: Exact) -> Exact:
        return quotient(other, self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Real | Fraction | int) and _compare(self, other) == 0

    def __lt__(self, other: Exact) -> bool:
        return _compare(self, other) < 0

    def __float__(self) -> float:
        return enclosures.rounded(self.enclose, enclosures.double_of_ratio)

    def __repr__(self) -> str:
        return f"<Real {float(self)!r}>"


Exact: TypeAlias = Fraction | int | Real


def enclose(value: Exact, bits: int) -> Enclosure:
    return value.enclose(bits) if isinstance(value, Real) else enclosures.rational(value, bits)


def applied(function: Callable[..., Enclosure], *operands: Exact) -> Real:
    return Real({Atom(function, *operands): 1})


def total(values: Iterable[Exact]) -> Exact:
    terms: dict[Atom, Rational] = {}
    constant: Rational = 0
    for value in values:
        if isinstance(value, Real):
            constant += value.constant
            for atom, coefficient in value.terms.items():
                terms[atom] = terms.get(atom, 0) + coefficient
        else:
            constant += value
    return _combination(terms, constant)


def power(base: Exact, exponent: Fraction) -> Exact:
    """base ** exponent, for a positive base, or for zero to a positive power."""
    base = _grouped(base)
    if not isinstance(base, Real):
        exact = rational_power(Fraction(base), exponent) if base else 0
        return Real({Power(base, exponent): 1}) if exact is None else exact
    if (only := _only_power(base)) and not base.constant:
        coefficient, root = only
        combined = root.exponent * exponent
        if combined.denominator == 1:
            return power(coefficient, exponent) * power(root.base, combined)
    if exponent == 1:
        return base
    return Real({Power(base, exponent): 1})


def quotient(top: Exact, bottom: Exact) -> Exact:
    if not isinstance(bottom, Real):
        return top * Fraction(1, bottom)
    if isinstance(top, Real):
        # If the two are proportional, any one group of like terms shows the factor.
        atom = next(iter(bottom.terms))
        share = _coefficient(bottom, atom)
        if share and top == bottom * (factor := _coefficient(top, atom) / share):
            return factor
    return top * _reciprocal(bottom)


def _form(value: Exact) -> Hashable:
    return value.form if isinstance(value, Real) else value.as_integer_ratio()


def _combination(terms: dict[Atom, Rational], constant: Rational) -> Exact:
    kept = {atom: coefficient for atom, coefficient in terms.items() if coefficient}
    return Real(kept, constant) if kept else constant


def _coefficient(value: Real, atom: Atom) -> Fraction:
    """How many times `atom` the terms that are its rational multiples come to."""
    return Fraction(sum(c * (other.over(atom) or 0) for other, c in value.terms.items()))


def _grouped(value: Exact) -> Exact:
    if not isinstance(value, Real):
        return value
    groups: dict[Atom, Rational] = {}
    for atom, coefficient in value.terms.items():
        for leader in groups:
            if (ratio := atom.over(leader)) is not None:
                groups[leader] += coefficient * ratio
                break
        else:
            groups[atom] = coefficient
    return _combination(groups, value.constant)


def _compare(first: Real, second: Exact) -> int:
    left, right = first.enclose(PRECISIONS[0]), enclose(second, PRECISIONS[0])
    if enclosures.is_below(left, right):
        return -1
    if enclosures.is_below(right, left):
        return 1
    difference = _grouped(first - second)
    if not isinstance(difference, Real):
        return (difference > 0) - (difference < 0)
    signs = (enclosures.sign(difference.enclose(bits)) for bits in PRECISIONS)
    # The cap is reached only by nested roots that are equal in a way that grouping cannot show.
    return next(filter(None, signs), 0)


def _only_power(value: Real) -> tuple[Rational, Power] | None:
    """(c, a) where the value is its constant + c × a."""
    (atom, coefficient), *others = value.terms.items()
    return (coefficient, atom) if not others and isinstance(atom, Power) else None


def _product(first: Real, second: Real) -> Exact:
    """Multiplied out where `second` is one power, so that like terms can still be grouped."""
    if only := _only_power(second):
        factor, root = only
        products = [_times(atom, root) for atom in first.terms]
        known = [product for product in products if product is not None]
        if len(known) == len(products):
            roots = total(product * c for product, c in zip(known, first.terms.values(), strict=True))
            return (roots + Real({root: 1}) * first.constant) * factor + first * second.constant
    return applied(enclosures.multiply, first, second)


def _times(atom: Atom, root: Power) -> Exact | None:
    if not isinstance(atom, Power) or atom.exponent != root.exponent:
        return None
    if not isinstance(atom.base, Real) and not isinstance(root.base, Real):
        return power(atom.base * root.base, root.exponent)
    return power(root.base, 2 * root.exponent) if atom == root else None


def _reciprocal(value: Real) -> Exact:
    if only := _only_power(value):
        coefficient, root = only
        if isinstance(root.base, Real):
            if not value.constant:
                return power(root.base, -root.exponent) * Fraction(1, coefficient)
        elif root.exponent == HALF:
            conjugate = 2 * value.constant - value
            return conjugate * Fraction(1, value.constant**2 - coefficient**2 * root.base)
        elif not value.constant:
            return power(Fraction(1, root.base), root.exponent) * Fraction(1, coefficient)
    return applied(enclosures.divide, 1, value)


def _power_of_ratio(first: Real, second: Real, exponent: Fraction) -> Fraction | None:
    """(first / second) ** exponent where that is rational, for two sums of p-th powers."""
    # The factor between two such sums takes each group of one to a group of the other.
    for term in _summands(second):
        factor = quotient(_summands(first)[0], term)
        result = power(factor, exponent)
        if not isinstance(result, Real) and first == second * factor:
            return Fraction(result)
    return None


def _summands(value: Real) -> list[Exact]:
    terms: list[Exact] = [Real({atom: coefficient}) for atom, coefficient in value.terms.items()]
    return [*terms, value.constant] if value.constant else terms
