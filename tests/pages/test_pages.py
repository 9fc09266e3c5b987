import csv

from playwright.sync_api import expect

from tests.support.browser import browsing
from tests.support.calls import PENGUINS, as_csv, ok, train, train_file
from tests.support.server import running_server


def upload(page, data, name="birds-in-a-page.csv"):
    page.set_input_files("input[type=file]", {"name": name, "mimeType": "text/csv", "buffer": data})


def test_from_a_file_to_a_report_a_prediction_and_a_download(server, chromium):
    with browsing(chromium, server.url) as (page, faults):
        page.goto("/ui")
        upload(page, PENGUINS)
        expect(page.get_by_label("Type of island")).to_have_value("categorical")
        page.select_option("select[name=target]", "species")
        page.get_by_role("button", name="Train").press("Enter")
        expect(page.locator(".equation")).to_contain_text("ensemble risk")
        report = ok(server.client.get("/models/birds-in-a-page/diversity"))
        shown = page.locator(".equation strong").all_inner_texts()
        assert abs(float(shown[-1]) / report["ensemble_risk"] - 1) < 0.01
        expect(page.locator(".trees img")).to_have_count(3)
        page.get_by_role("button", name="Predict").click()
        expect(page.locator("#prediction")).to_contain_text("90% set")
        expect(page.locator("#prediction .js-plotly-plot")).to_have_count(2)
        upload(page, PENGUINS)
        with page.expect_download() as download:
            page.get_by_role("button", name="Download predictions").click()
        table = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
        assert (len(table), table[-1]["prediction"]) == (344, "Chinstrap")
        page.goto("/docs")
        expect(page.get_by_text("/models/{model_id}/importance")).to_be_visible()
    assert faults == []


def test_users_text_stays_text_and_a_thousand_members_fit_a_phone(server, chromium):
    tag, link = "<img src=x>", '<a href="/x">y</a>'
    records = [
        {tag: row, link: "<b>" * (row % 2 + 1), "y": [tag, link][row > 19]} for row in range(40)
    ]
    model_id = train(server.client, records, "y", n_members=1000)
    phone = {"viewport": {"width": 380, "height": 800}, "color_scheme": "dark"}
    with browsing(chromium, server.url, **phone) as (page, faults):
        page.goto(f"/ui/models/{model_id}")
        page.get_by_role("button", name="Predict").click()
        expect(page.locator(".answer")).to_contain_text(link)
        expect(page.locator("#prediction svg text", has_text=tag).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 380
        assert page.locator("img[src=x], main a").count() == 0
        page.goto("/ui")
        upload(page, as_csv(records))
        expect(page.get_by_role("region", name="Columns")).to_contain_text(tag)
    assert faults == []


def test_it_asks_for_a_key_and_cancels_a_job(chromium):
    with (
        running_server("--no-worker", api_keys="sesame") as server,
        browsing(chromium, server.url) as (page, _),
    ):
        server.client.headers["Authorization"] = "Bearer sesame"
        ok(train_file(server.client, PENGUINS, target="species", wait=0), 202)
        page.goto("/ui")
        page.locator("#key").fill("sesame")
        page.keyboard.press("Enter")
        expect(page.get_by_text("There are no models yet")).to_be_visible()
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_role("status")).to_have_text("cancelled")
