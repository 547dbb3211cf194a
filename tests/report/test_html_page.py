"""The HTML page of a report, in a browser and in a notebook."""

import re
import shutil

import jax
import networkx as nx
import numpy as np
import pytest

import jaxgraphgen as jgg
from jaxgraphgen.report.heat_maps import build_heat_maps
from jaxgraphgen.report.html_page import render_page

GENERATION_SELECTORS = ".drawing circle", "#mixing .cell", "#degree circle"
COMPLETION_SELECTORS = (
    "#accuracy td",
    "#calibration circle",
    "#by-degree .primary path",
    "#examples td",
)


@pytest.fixture
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    driver_path, browser_path = shutil.which("chromedriver"), shutil.which("chromium")
    if not (driver_path and browser_path):
        pytest.skip("chromium and chromedriver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = browser_path
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in ("headless", "no-sandbox", "disable-dev-shm-usage"):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver_path)) as driver:
        yield driver


def test_pages_display_all_sections_in_browser(
    browser, generator_model, generation_result, completion_result, markup_labels, tmp_path
):
    def find_elements(selector):
        return browser.find_elements("css selector", selector)

    rewired_result = jgg.generate(jax.random.key(0), generator_model, keep_ids=True)
    for result, selectors, expected_texts in (
        (generation_result, [*GENERATION_SELECTORS, "#disclosure li"], markup_labels.values()),
        (rewired_result, [*GENERATION_SELECTORS, ".learning polyline"], markup_labels.values()),
        (completion_result, COMPLETION_SELECTORS, ["<b>office</b>", "<img>person"]),
    ):
        result.write(tmp_path, force=True)
        browser.get((tmp_path / "report.html").as_uri())
        assert all(find_elements(selector)[0].is_displayed() for selector in selectors)
        body_text = find_elements("body")[0].text
        assert all(text in body_text for text in [*expected_texts, result.report["verdict"]])
        assert not find_elements("script, img, b, [src], [href]")
        assert not browser.get_log("browser")
        for width in (1280, 500):
            browser.set_window_size(width, 900)
            assert browser.execute_script("return document.body.scrollWidth <= innerWidth")


def test_page_and_notebook_html_escape_user_data(generation_result, completion_result):
    for result in (generation_result, completion_result):
        assert not re.search("<script|<img|<b>", result.to_html())
        assert re.fullmatch(
            r'<iframe sandbox [^<>]* srcdoc="[^<>"]+"></iframe>', result._repr_html_()
        )
    assert "&lt;script&gt;" in generation_result.to_html()


@pytest.mark.parametrize(
    "network", [nx.empty_graph(2), nx.path_graph(2), nx.star_graph(600), nx.DiGraph([(0, 1)])]
)
def test_render_page_shows_no_undefined_number_for_degenerate_graph(network):
    graph = jgg.from_networkx(network)
    page = render_page(jgg.compare(graph, graph, same_ids=True), [graph, graph])
    assert not re.search(r"\b(nan|inf|None)\b", page)


def test_truncated_heat_maps_include_pair_changed_by_scenario():
    observed = np.diag(np.arange(100))
    requested = observed.copy()
    requested[0, 1] = 3
    mixing = {
        "labels": [f"g{group}" for group in range(100)],
        "observed": observed.tolist(),
        "requested": requested.tolist(),
        "delivered": requested.tolist(),
    }
    maps = build_heat_maps({"job": "generate", "directed": False, "mixing": mixing})
    assert {"g0", "g1", "g99"} <= set(maps.labels) and len(maps.labels) < 30
    assert {(0, 1, "3"), (1, 0, "3")} <= {
        cell[:3] for cell in maps.cells_by_title["Requested = delivered"]
    }
