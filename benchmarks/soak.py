"""Ten minutes of training, predicting, deleting and alias moves from 64 clients, on two replicas,
two workers and PostgreSQL. Every prediction is checked against the model that it names."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import numpy as np

from benchmarks.printing import header, row
from benchmarks.timing import memory
from tests.support.calls import numbers, ok, predict, send
from tests.support.postgres import running_postgres
from tests.support.server import running_server, running_worker
from tests.support.stored import rows

SECONDS, SETTLING, CLIENTS, TRAINERS, SEEDS = 600, 120, 64, 4, 5
ROWS = rows(200, seed=1)


class Load:
    def __init__(self, servers):
        self.urls, self.seed_of, self.expected = [one.url for one in servers], {}, []
        client = servers[0].client
        for seed in range(SEEDS):
            model_id = self.train(client, seed)
            self.expected.append(numbers(predict(client, model_id, ROWS)))
        ok(client.put(f"/models/{model_id}/aliases/prod"))
        self.end = time.monotonic() + SECONDS

    def train(self, client, seed):
        job = ok(send(client, rows(500), name="m", ignore=["kind"], n_members=30, seed=seed))
        self.seed_of[job["model_id"]] = seed
        return job["model_id"]

    def run(self, number):
        chance, counts, own = random.Random(number), Counter(), []
        with httpx.Client(base_url=self.urls[number % 2], timeout=300, trust_env=False) as client:
            while time.monotonic() < self.end:
                if number < TRAINERS:
                    self.release(client, chance, counts, own)
                else:
                    self.ask(client, chance, counts)
        return counts

    def release(self, client, chance, counts, own):
        own.append(self.train(client, chance.randrange(SEEDS)))
        ok(client.put(f"/models/{own[-1]}/aliases/prod"))
        counts.update(["trained and aliased"])
        if len(own) > 3:
            assert client.delete(f"/models/{own.pop(0)}").status_code == 204
            counts.update(["deleted"])

    def ask(self, client, chance, counts):
        start = chance.randrange(len(ROWS))
        picked = slice(start, start + chance.choice([1, 1, 1, 10, 200]))
        answer = predict(client, "m@prod", ROWS[picked])
        assert numbers(answer) == self.expected[self.seed_of[answer["model_id"]]][picked]
        counts.update(["predicted"])
        time.sleep(0.2 * chance.random())  # The clients share the cores with what they test.


def main():
    with ExitStack() as stack:
        settings = {"database_url": stack.enter_context(running_postgres()).new_database()}
        settings |= {"threads": 1, "log_level": "warning"}
        servers = [stack.enter_context(running_server("--no-worker", **settings)) for _ in "12"]
        workers = [stack.enter_context(running_worker(**settings)) for _ in "12"]
        pids = [one.process.pid for one in servers] + [one.pid for one in workers]
        load, sizes = Load(servers), []
        with ThreadPoolExecutor(CLIENTS) as pool:
            clients = [pool.submit(load.run, number) for number in range(CLIENTS)]
            time.sleep(SETTLING)
            while time.monotonic() < load.end:
                sizes.append([memory(pid, files=False) for pid in pids])
                time.sleep(1)
        print(dict(sum((one.result() for one in clients), Counter())), "and nothing failed")
    header("Process", "MB after two minutes", "At the end", "Growth")
    names = ["replica"] * 2 + ["worker and its child"] * 2
    for name, first, last in zip(names, *np.median([sizes[:9], sizes[-9:]], axis=1), strict=True):
        row(name, first / 1e6, last / 1e6, f"{last / first - 1:+.1%}")


if __name__ == "__main__":
    main()
