"""A real Chromium that notes whatever a page should not do."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=90_000)


@contextmanager
def browsing(chromium, url, **context):
    """A page, and its console errors and requests to any other host, which are not sent."""
    faults = []

    def only_ours(route):
        if route.request.url.startswith(f"{url}/"):
            route.continue_()
        else:
            faults.append(route.request.url)
            route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(base_url=url, **context)
        page.set_default_timeout(90_000)
        page.route("**/*", only_ours)
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        try:
            yield page, faults
        finally:
            browser.close()
