"""The two jobs of docs/shop.md, for 14 days of a real shop's log. Only a cut export is refused."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hypersar
from tests.helpers import SHARED, found, listed_items, needs_data
from tests.test_docs import blocks

FIRST_ROW, FIRST_DAY, DAY = "2011-11-07", pd.Timestamp("2011-11-15"), pd.Timedelta(days=1)
# The shop is shut at night and on Saturdays. On these days the job runs late, and finds rows.
LATE_JOBS = {1: 10, 7: 13, 9: 9}
REFUND_DAY, FORGET_DAY, CUT_DAY = 2, 5, 8
BRIEF = "emb=random model.dim=16 train.epochs=3"


def run_job(cli, script):
    """Run a block of the manual in this process, and stop at the first command that fails."""
    for line in script.replace("\\\n", "").splitlines():
        program, *arguments = shlex.split(line.replace("data=table", f"data=table {BRIEF}"))
        if program == "rm":
            shutil.rmtree(arguments[-1], ignore_errors=True)
        elif program != "set" and (done := cli(*arguments)).code:
            return done.err
    return None


@needs_data("online-retail")
@pytest.mark.usefixtures("_brief_reranker")
def test_a_fortnight_of_the_routine(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log, items = (
        pd.read_parquet(SHARED / "online-retail" / f"{name}.parquet") for name in ("log", "items")
    )
    log = log[log["time"] >= FIRST_ROW].assign(event="purchase")
    # As pandas writes a column of numbers with blanks: 17850.0 on some days, and 17850 on others.
    log["user"] = log["user"].astype(float)
    first, nightly, _, _, hourly, _, _ = (
        re.sub("'data.target", "'data.negative=[refund]' \\g<0>", block)
        for block in blocks("shop.md", "sh")
    )
    rng, early = np.random.default_rng(0), log[log["time"] < FIRST_DAY].dropna(subset="user")
    refunder, leaver = early["user"].value_counts().index[:2]
    refund = early[early["user"] == refunder][-1:].assign(event="refund")
    refund["time"] = FIRST_DAY + REFUND_DAY * DAY + pd.Timedelta(hours=9)
    log = pd.concat([log, refund]).sort_values("time", kind="stable")
    refunded, refused, quiet_nights = refund["item"].item(), [], 0
    log = log[
        (log["user"] != refunder) | (log["item"] != refunded) | (log.index <= refund.index[0])
    ]

    def export(name, start, end):
        rows = log[log["time"].between(start, end, inclusive="left")]
        has_blanks = rows["user"].isna().any()
        (rows if has_blanks else rows.astype({"user": int})).to_csv(name, index=False)
        return len(rows)

    export("log.csv", FIRST_ROW, FIRST_DAY - DAY)
    export("today.csv", FIRST_DAY - DAY, FIRST_DAY)
    items.to_csv("items.csv", index=False)
    assert run_job(cli, first) is None
    for day in range(14):
        midnight = FIRST_DAY + day * DAY
        sellers = log["item"][log["time"] < midnight].value_counts().index[:500]
        items = items[~items["item"].isin(set(rng.choice(sellers, 10)) - {refunded})]
        items[: int(0.9 * len(items)) if day == CUT_DAY else None].to_csv("items.csv", index=False)
        export("log.csv", FIRST_ROW, midnight)
        now = midnight + pd.Timedelta(hours=LATE_JOBS.get(day, 2))
        quiet_nights += not export("today.csv", midnight, now)
        before = Path("live/model.json").read_bytes()
        if error := run_job(cli, nightly):
            refused.append((day, "cut short" in error))
            assert Path("live/model.json").read_bytes() == before
        else:
            assert Path("live/model.json").read_bytes() != before

        items.to_csv("items.csv", index=False)
        for hour in (14, 24):
            export("today.csv", midnight, midnight + pd.Timedelta(hours=hour))
            assert run_job(cli, hourly) is None
        if day == FORGET_DAY:
            assert cli("update", "live", "--forget", int(leaver)).code == 0

        live, held = hypersar.load("live"), log[log["time"] < midnight + DAY]
        held = held[(held["event"] == "purchase") & ((held["user"] != leaver) | (day < FORGET_DAY))]
        assert live.about["rows"] == len(held)
        assert set(live.users.names) == set(held["user"].dropna().astype(int).astype(str))
        assert set(listed_items(live)) == set(items["item"])
        shown = found(live.recommend(int(refunder), k=len(items), include_seen=True))
        assert (refunded in shown) == (day < REFUND_DAY)
    assert refused == [(CUT_DAY, True)]
    assert 0 < quiet_nights < 14
