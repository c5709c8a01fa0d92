"""What the page is sent with, which needs no browser."""

import json

from lxml import html


def test_the_legend_of_roles_is_in_reading_order(served):
    client = served(labels=("ASIDE", "CONCLUSIONS", "METHODS", "OBJECTIVE"), abstracts=True)
    chips = html.fromstring(client.get("/").text).find_class("label")
    assert [chip.text for chip in chips] == ["OBJECTIVE", "METHODS", "CONCLUSIONS", "ASIDE"]


def test_the_page_knows_the_size_limit_and_has_words_for_each_refusal(served):
    client = served(body_bytes=100)
    settings = json.loads(html.fromstring(client.get("/").text).find(".//form").get("data-settings"))
    statuses = client.get("/openapi.json").json()["paths"]["/predict"]["post"]["responses"]
    assert settings["refusals"].keys() == statuses.keys() - {"200", "415"}  # the page always sends JSON
    assert settings["bodyBytes"] == 100
