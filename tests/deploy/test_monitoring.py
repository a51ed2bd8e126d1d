import json
import re
import subprocess

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from transom.processes import Process
from transom.testing import RECORDINGS

yaml = pytest.importorskip("yaml")

ADDED_BY_PROMETHEUS = {"job", "instance"}


@pytest.fixture(scope="module")
def promtool(program):
    def run(*arguments, stdin=None):
        done = subprocess.run([program("promtool"), *arguments], input=stdin, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    return run


@pytest.fixture(scope="module")
def scrape(server, tmp_path_factory):
    """After a stranger and a known person have come, and an unpaired camera has tried."""
    camera = server.pair('the "front" door', tmp_path_factory.mktemp("camera"))
    Process("replay", RECORDINGS / "front.mcap", "--lossless", "--data", camera).finish()
    (camera / "camera.key").unlink()
    assert Process("replay", RECORDINGS / "front.mcap", "--data", camera).wait() == 1
    return httpx.get(server.metrics_url, trust_env=False, timeout=60).text


@pytest.fixture(scope="module")
def rules(deploy):
    (group,) = yaml.safe_load((deploy / "prometheus/alerts.yml").read_text())["groups"]
    return group["rules"]


@pytest.fixture(scope="module")
def panel_queries(deploy):
    panels = json.loads((deploy / "grafana/transom.json").read_text())["panels"]
    queries = (target["expr"] for panel in panels for target in panel["targets"])
    return [query.replace("$__rate_interval", "5m").replace("$camera", ".+") for query in queries]


def test_promtool_accepts_a_real_servers_metrics_which_name_no_one(promtool, scrape):
    promtool("check", "metrics", stdin=scrape)
    assert 'outcome="recognized"} 1.0' in scrape
    assert "sim-a" not in scrape


def test_promtool_accepts_the_configuration_and_its_rules(promtool, deploy):
    promtool("check", "config", deploy / "prometheus/prometheus.yml")


def test_every_alert_fires_in_promtools_unit_tests(promtool, deploy, rules):
    file = deploy / "prometheus/alerts_test.yml"
    promtool("test", "rules", file)
    cases = [case for test in yaml.safe_load(file.read_text())["tests"] for case in test["alert_rule_test"]]
    assert {case["alertname"] for case in cases if "exp_alerts" in case} == {rule["alert"] for rule in rules}


def test_the_dashboards_queries_are_valid(promtool, panel_queries, tmp_path):
    rules = [{"record": f"panel:{number}", "expr": query} for number, query in enumerate(panel_queries)]
    (tmp_path / "rules.yml").write_text(json.dumps({"groups": [{"name": "panels", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "rules.yml")


def test_rules_and_panels_use_only_metrics_and_labels_that_the_server_exports(rules, panel_queries, scrape):
    samples = [sample for family in text_string_to_metric_families(scrape) for sample in family.samples]
    labels = {sample.name: set(sample.labels) for sample in samples} | {"up": set()}
    without_samples = {  # No crop has been dropped, and no door has a lock.
        "transom_crops_dropped_total": {"camera", "reason"},
        "transom_camera_door_state": {"camera", "state"},
        "transom_door_events_total": {"camera", "kind"},
    }
    assert all(f"# TYPE {name} " in scrape for name in without_samples)
    labels = without_samples | labels
    for query in [part for rule in rules for part in rule["expr"].split("\nor ")] + panel_queries:
        names = re.findall(r"\b(?:(?:transom|process)_\w+|up)\b", query)
        groups = {label for each in re.findall(r"by \((.*?)\)", query) for label in each.split(", ")}
        matched = set(re.findall(r'(\w+)=~?"', query))
        assert names, query
        for name in names:
            assert groups | matched <= labels[name] | ADDED_BY_PROMETHEUS, query
        for stage in re.findall(r'stage="(\w+)"', query):
            assert any(sample.labels.get("stage") == stage for sample in samples)
