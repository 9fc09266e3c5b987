"""Time and peak memory of `/train` on one thread: 20 columns, 100 trees, leaves of 5."""

import math
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks import forests, service
from benchmarks.printing import header, row
from benchmarks.timing import memory
from tests.support.server import running_server


def main():
    header("Rows", "Seconds", "µs / (n log₂ n)", "Peak MB, server and job", "Added bytes a row")
    for n_rows in (100_000, 300_000, 1_000_000):
        table, params = forests.generated(n_rows), '{"min_samples_leaf": 5}'
        with running_server(threads=1) as server, ThreadPoolExecutor(1) as pool:
            service.train(server.client, forests.generated(1000), time_limit=60)
            began, idle = time.perf_counter(), (peak := memory(server.process.pid))
            job = pool.submit(service.train, server.client, table, params=params)
            while not job.done():
                peak = max(peak, memory(server.process.pid))
                time.sleep(0.05)
            seconds = time.perf_counter() - began
            assert job.result()["status"] == "succeeded"
        each = 1e6 * seconds / (n_rows * math.log2(n_rows))
        row(f"{n_rows:,}", f"{seconds:.1f}", f"{each:.1f}", peak // 10**6, (peak - idle) // n_rows)


if __name__ == "__main__":
    main()
