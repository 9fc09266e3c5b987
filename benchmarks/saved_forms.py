"""One table as people save it, listed in as-saved/index.tsv, at training and at prediction."""

import csv
from collections import Counter

from benchmarks import tables
from benchmarks.printing import header, row
from tests.support.calls import CSV, train_file
from tests.support.server import running_server

MAY_TRAIN_ANOTHER = {"column-order.csv", "extra-column.csv"}


def outcome(same, answer):
    """`same`, the codes that say why not, or `SILENT`."""
    assert answer.status_code < 500, answer.text
    if same:
        return "same"
    body = answer.json()
    said = body["warnings"] if answer.is_success else [body]
    return ", ".join(sorted({one["code"] for one in said})) or "SILENT"


def compare(client, form, reference):
    def train(data):
        return train_file(client, data, target="churned", n_members=20)

    def predict(job, data):
        query = {"model_id": job.json()["model_id"]}
        return client.post("/predict", params=query, content=data, headers=CSV)

    ours, theirs = train(form), train(reference)
    expected, answer = predict(theirs, reference).json()["probabilities"], predict(theirs, form)
    same = ours.is_success and predict(ours, form).json().get("probabilities") == expected
    return outcome(same, ours), outcome(answer.json().get("probabilities") == expected, answer)


def main():
    folder, counts = tables.arguments(__doc__).folder / "as-saved", Counter()
    header("Form", "Expected", "Training", "Predicting")
    with running_server() as server, (folder / "index.tsv").open() as index:
        for entry in csv.DictReader(index, delimiter="\t", quoting=csv.QUOTE_NONE):
            name, reference = entry["file"], entry["reference"] or entry["file"]
            found = compare(server.client, *((folder / f).read_bytes() for f in (name, reference)))
            same = set(found[name in MAY_TRAIN_ANOTHER :]) == {"same"}
            counts.update([entry["expected"], (entry["expected"], same)])
            if not same and entry["expected"] != "changed":
                row(name, entry["expected"], *found)
    for kind in ("same", "same or named"):
        print(f"\n{kind}: {counts[kind, True]} of {counts[kind]} match with no option set")


if __name__ == "__main__":
    main()
