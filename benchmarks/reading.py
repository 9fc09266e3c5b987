"""A clean CSV, from its bytes to the typed matrix, beside `polars.read_csv` alone."""

import multiprocessing
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from app.tables import Limits, ReadOptions, Roles, learn, read_file
from benchmarks.printing import header, row
from benchmarks.timing import alternate, ratio, spread, timed


def generated(n_rows, mixed):
    random = np.random.default_rng(0)
    columns = {f"x{index}": random.normal(size=n_rows).round(5) for index in range(12)}
    columns |= {f"n{index}": random.integers(10**5, size=n_rows) for index in range(4)}
    if mixed:
        words = np.array(["north", "east", "south", "west", "far away"])
        columns |= {f"c{index}": random.choice(words, n_rows) for index in range(3)}
        columns["day"] = np.datetime64("2020-01-01") + random.integers(2000, size=n_rows)
    return pl.DataFrame(columns).write_csv().encode()


def ours(data):
    options, limits = ReadOptions(), Limits()
    return learn(read_file(data, "csv", options, limits), Roles(target="x0"), options, limits)


def added_bytes(path):
    """In a fresh process: how far reading raises its peak memory."""

    def peak():
        return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])

    ours(generated(100, mixed=True))
    before = peak()
    ours(path.read_bytes())
    return peak() - before


def compare(data):
    return alternate(
        7, ours=timed(lambda: ours(data)), polars=timed(lambda: pl.read_csv(data))
    ).values()


def main():
    header("Columns", "MB", "Motley, ms", "Polars", "Ratio", "Peak memory over file size")
    for kind, mixed in ("numbers", False), ("numbers, text and dates", True):
        for megabytes in (10, 30, 100):
            data = generated(megabytes * 10**9 // len(generated(1000, mixed)), mixed)
            mine, theirs = compare(data)
            with (
                tempfile.NamedTemporaryFile() as file,
                multiprocessing.get_context("spawn").Pool(1) as pool,
            ):
                Path(file.name).write_bytes(data)
                added = pool.apply(added_bytes, [Path(file.name)])
            times = spread(mine, 1000), spread(theirs, 1000), f"{ratio(mine, theirs):.2f}"
            row(kind, megabytes, *times, f"{added / len(data):.1f}")


if __name__ == "__main__":
    main()
