"""docs/shop.md runs as it is written, but for the address and shorter training."""

import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pandas as pd

from tests.server.conftest import client, eventually
from tests.test_docs import blocks, run_python


def test_from_an_export_to_a_live_server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("no_proxy", "localhost")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    changes = {
        "8000": port,
        "0.0.0.0": "127.0.0.1",
        "data=table": "data=table emb=random train.epochs=2",
    }
    trial, nightly, serve, ask, hourly, withdraw, back = (
        re.sub("|".join(map(re.escape, changes)), lambda found: changes[found[0]], block)
        for block in blocks("shop.md", "sh")
    )

    def run(script):
        return subprocess.run(["bash", "-ec", script], check=True, stdout=subprocess.PIPE).stdout

    def is_up():
        try:
            return api.get("/health").is_success
        except httpx.ConnectError:
            return False

    def has_title(item):
        return bool(api.post("/titles", json={"items": [item]}).json())

    items = run_python("shop.md")["items"]
    assert b"counts" in run(trial)
    run(nightly)
    script = serve.replace(
        "hypersar serve", "echo $HYPERSAR_TOKEN $HYPERSAR_METRICS_TOKEN; exec hypersar serve"
    )
    with subprocess.Popen(["bash", "-ec", script], stdout=subprocess.PIPE, text=True) as server:
        token, for_metrics = server.stdout.readline().split()
        monkeypatch.setenv("HYPERSAR_TOKEN", token)
        api = client(f"http://127.0.0.1:{port}", headers={"Authorization": f"Bearer {token}"})
        try:
            eventually(is_up)
            found = items.set_index("item").loc[[i["item"] for i in json.loads(run(ask))["items"]]]
            assert found["in_stock"].all()
            assert (found["genre"] == "jazz").mean() > 0.5

            rows = api.get("/info").json()["models"][0]["about"]["rows"]
            new = pd.DataFrame({"item": ["fresh"], "title": "Zanzibar Quartet", "in_stock": True})
            pd.concat([items, new]).to_csv("items.csv", index=False)
            with open("today.csv", "a") as today:
                today.write("2,fresh,zanzibar,2025-07-01 09:00:00,purchase,\n")
            run(hourly)
            eventually(lambda: has_title("fresh"))
            assert api.get("/info").json()["models"][0]["about"]["rows"] == rows + 1

            new.assign(item="mistake").to_csv("mistake.csv", index=False)
            run(withdraw)
            eventually(lambda: not has_title("band-9"))
            assert "17" not in api.get("/complete/users?q=17").json()

            run("hypersar update live --items mistake.csv")
            eventually(lambda: has_title("mistake"))
            run(back)
            eventually(lambda: not has_title("mistake"))
            assert not has_title("band-9")
            assert "17" not in api.get("/complete/users?q=17").json()

            items[1:].to_csv("items.csv", index=False)
            run(nightly)
            eventually(lambda: not has_title("band-0"))
            assert "17" not in api.get("/complete/users?q=17").json()

            scraper = {"Authorization": f"Bearer {for_metrics}"}
            assert "hypersar_model_age_seconds" in api.get("/metrics", headers=scraper).text
        finally:
            api.close()
            server.kill()
