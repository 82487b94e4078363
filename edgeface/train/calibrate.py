"""Provisional."""
from typing import NamedTuple
import numpy as np
class Statistics(NamedTuple):
    spread: float
    n: int
Rule = float
def rule_for(recipe): return .6
def measure(means, owners, counts, fitted, background): return Statistics(.1, len(owners))
def thresholds(s, rule, rate): return np.full(s.n, rule), .55
