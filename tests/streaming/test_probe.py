"""What the console is told of the speed layer."""

import socket

import waves
from streaming import probe
from streaming.servers.ports import free_port
from tests.filters.test_failures import HIGH
from tests.live_sites import play, wait_until, worker_here
from tests.sites import make_site, town_flows
from waves.live.state import speed_layer


def test_each_event_counts_once_across_a_takeover(live_site, tmp_path, monkeypatch):
    monkeypatch.setattr(probe, "_PATIENCE_SECONDS", 60)
    folder, table = live_site(tmp_path), town_flows(last="2024-01-01", step="15min")
    (folder / "rules.waves").write_text("query twice = avg(flow) over 2 h every 1 h per sensor\n" + HIGH)
    site = waves.load_site(folder)
    for first, last in (("00:00", "03:00"), ("03:15", "06:00")):
        with worker_here(folder):
            play(folder, table[f"2024-01-01 {first}" : f"2024-01-01 {last}"])
            wait_until(folder, f"2024-01-01 {last}", only="twice")
            state = speed_layer(site)

    native, twice = state.filters[0], next(each for each in state.filters if each.name == "twice")
    assert (state.trouble, native.unread) == (None, 0)
    assert (twice.traffic.read, twice.traffic.given) == (2 * 24, 2 * 6)
    assert native.traffic.given == state.measures["flow"].given == 2 * 24
    assert native.traffic.read == 2 * 25
    assert 48 / 960 <= twice.traffic.read_per_second <= 48 / 900
    assert "no worker is running" in speed_layer(site).trouble


def test_a_site_without_servers_is_off(tmp_path):
    state = speed_layer(waves.load_site(make_site(tmp_path)))
    assert state.is_off
    assert "Start waves up" in state.trouble


def test_a_broker_that_is_away_or_mute_is_a_trouble(live_site, kafka, tmp_path, monkeypatch):
    monkeypatch.setattr(probe, "_PATIENCE_SECONDS", 60)
    settings = live_site(tmp_path) / "site.toml"
    text = settings.read_text()
    settings.write_text(text.replace(kafka.address, f"127.0.0.1:{free_port()}"))
    state = speed_layer(waves.load_site(tmp_path))
    assert ("Kafka at" in state.trouble, state.is_off, len(state.filters)) == (True, False, 1)

    monkeypatch.setattr(probe, "_PATIENCE_SECONDS", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        settings.write_text(text.replace(kafka.address, f"127.0.0.1:{mute.getsockname()[1]}"))
        assert "does not answer within" in speed_layer(waves.load_site(tmp_path)).trouble
