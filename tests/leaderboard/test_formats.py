import csv
import io
import json
import os
import shutil
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

import hedgerow
from hedgerow.leaderboard.report import Report

pytestmark = pytest.mark.usefixtures("toys")

NAMES = ["a|b", "<script>document.title='hacked'</script>", "=1+1", r"$\input{x}_%&#"]


def run(**more):
    return hedgerow.run(**{"dataset": "blobs", "models": "nearest", "seeds": 2, "jobs": 0} | more)


@pytest.fixture
def hostile():
    """A board whose models, and one of whose classes, have awkward names."""
    models = [f"nearest:noise={noise}" for noise in (0, 0.6, 1.2, 5)]
    results = run(models=models, dataset=f"blobs:scan={NAMES[1]}", task="multiclass").results
    renamed = [
        r.model_copy(update={"plugin": r.plugin.model_copy(update={"label": NAMES[i // 2]})})
        for i, r in enumerate(results[:8])
    ]
    return Report((*renamed, *results[8:]))


def test_names_stay_text_in_json_csv_and_latex(hostile):
    assert {row["model"] for row in json.loads(hostile.json())} == {*NAMES, "majority"}
    rows = {row["model"]: row for row in csv.DictReader(io.StringIO(hostile.csv()))}
    assert rows.keys() == {*NAMES, "majority", "'=1+1"} - {"=1+1"}
    assert float(rows["a|b"]["mcc"]) == hostile.boards[0].entries[0].mcc
    latex = hostile.latex()
    assert r"\$\textbackslash{}input\{x\}\_\%\&\# &" in latex
    assert r"a\textbar{}b &" in latex
    assert "<script>" not in latex


def test_the_overall_board_counts_only_learnable_boards_and_models_that_ran_everywhere():
    both = ["nearest", "nearest:noise=3"]
    run(models=[*both, "nearest:noise=0.5"], seeds=3)
    run(models=both, dataset="blobs:seed=1", seeds=3)
    run(models=both, dataset="blobs:gap=0", seeds=3)
    run(models=both, protocol="random", seeds=3)
    run(models=both, max_rows=300, seeds=3)
    text = " ".join(str(hedgerow.rank()).split())
    assert "Mean rank over 2 boards" in text
    assert "nearest 1.00 nearest:noise=3.0 2.00 -" in text
    assert "nothing beats the baseline: blobs:gap=0.0" in text
    assert "Not on every board: nearest:noise=0.5." in text


@pytest.fixture
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    quiet = ["background-networking", "component-update", "gpu", "quic", "sync"]
    for flag in ["--headless", "--no-first-run", *(f"--disable-{each}" for each in quiet)]:
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


def test_the_report_sorts_filters_and_opens_models_by_keyboard_on_a_phone(hostile, browser):
    Path("report.html").write_text(hostile.html(), encoding="utf-8")
    phone = {"width": 375, "height": 700, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    browser.get(Path("report.html").absolute().as_uri())
    table = browser.find_element(By.TAG_NAME, "table")

    def column(number):
        cells = table.find_elements(By.CSS_SELECTOR, f"tr:not([hidden]) td:nth-child({number})")
        return [cell.get_attribute("textContent") for cell in cells]

    def fits():
        return browser.execute_script("return document.documentElement.scrollWidth") <= 375

    assert column(2) == [entry.label for entry in hostile.boards[0].entries]
    assert (browser.title, fits()) == ("Leaderboard", True)

    table.find_element(By.XPATH, ".//button[.='MCC']").send_keys(Keys.ENTER)
    assert column(2) == [entry.label for entry in hostile.boards[0].entries][::-1]

    browser.find_element(By.ID, "filter").send_keys("A|B")
    assert column(2) == ["a|b"]
    while browser.switch_to.active_element.text != "a|b":
        browser.switch_to.active_element.send_keys(Keys.TAB)
    browser.switch_to.active_element.send_keys(Keys.ENTER)

    page = browser.find_element(By.CSS_SELECTOR, "article:target")
    assert (page.is_displayed(), table.is_displayed(), fits()) == (True, False, True)
    assert NAMES[1] in page.text
    assert "--model 'a|b' --protocol strict --seeds 2" in page.text
    widths = [
        image.get_property("naturalWidth") for image in page.find_elements(By.TAG_NAME, "img")
    ]
    assert len(widths) == 2
    assert all(widths)
    page.find_element(By.LINK_TEXT, "Back to the boards").send_keys(Keys.ENTER)
    assert table.is_displayed()
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert browser.get_log("browser") == []
