"""Results as Markdown, a row at a time."""

import numpy as np


def header(*names):
    print()
    row(*names)
    print("|" + "---|" * len(names), flush=True)


def row(*cells):
    print("| " + " | ".join(map(shown, cells)) + " |", flush=True)


def shown(cell, digits=4):
    if not isinstance(cell, float | np.floating):
        return str(cell)
    return f"{cell:,.0f}" if abs(cell) >= 10 ** (digits - 1) else f"{cell:.{digits}g}"


def mean_and_error(values):
    error = np.std(values, ddof=1) / np.sqrt(len(values))
    return f"{shown(np.mean(values), 3)} ± {shown(error, 2)}"


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))
