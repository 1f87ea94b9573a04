"""Writes coefficients.rs: `python3 coefficients.py > coefficients.rs && cargo fmt`. Needs mpmath."""

from collections.abc import Callable

import mpmath as mp

mp.mp.prec = 300
HALF = mp.mpf(1) / 2
TINY = mp.mpf(10) ** -30


def table(name: str, doc: str, function: Callable[[mp.mpf], mp.mpf], low: mp.mpf, high: mp.mpf) -> None:
    """The shortest interpolants at Chebyshev's nodes that are good for `f32` and for `f64`."""
    lists: list[list[mp.mpf]] = []
    for digits in (24, 53):
        # An even count keeps a node from the middle, where some of the functions are 0 / 0.
        for terms in range(2, 60, 2):
            found, error = mp.chebyfit(function, [low, high], terms, error=True)
            if error < mp.mpf(2) ** -(digits + 3):
                break
        lists.append(found)
    types = ", ".join(f"[f64; {len(found)}]" for found in lists)
    values = ", ".join("[" + ", ".join(repr(float(c)) for c in found) + "]" for found in lists)
    print(f"\n/// {doc}\npub const {name}: ({types}) = ({values});")


def tail(t: mp.mpf) -> mp.mpf:
    x = 3 * (1 + t) / (1 - t)
    return mp.erfc(x) * mp.exp(x * x) * (1 + 2 * x) - 1


def stirling(w: mp.mpf) -> mp.mpf:
    x = 1 / mp.sqrt(w)
    return x * (mp.loggamma(x) - (x - HALF) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


print("//! Polynomials for `f32` and for `f64`, highest power first. `coefficients.py` writes this file.")
table("ERF", "`erf(x) / x - 1` of `x^2`, for `|x|` up to 1.", lambda w: mp.erf(mp.sqrt(w)) / mp.sqrt(w) - 1, TINY, 1)
table("ERFC", "`erfc(x) exp(x^2) (1 + 2x) - 1` of `(x - 3) / (x + 3)`, for `x` from 0.5 to 28.", tail, -mp.mpf(5) / 7, mp.mpf(25) / 31)
table("NEAR_ONE", "`ln_gamma(1 + z) / z`, for `|z|` up to 0.5.", lambda z: mp.loggamma(1 + z) / z if abs(z) > TINY else -mp.euler, -HALF, HALF)
table("NEAR_TWO", "`ln_gamma(2 + z) / z`, for `|z|` up to 0.5.", lambda z: mp.loggamma(2 + z) / z if abs(z) > TINY else 1 - mp.euler, -HALF, HALF)
table("STIRLING", "`x` times what Stirling's formula leaves out of `ln_gamma(x)`, of `1 / x^2`, for `x` from 8.", stirling, TINY, mp.mpf(1) / 64)
