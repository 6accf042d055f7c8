"""Fits, updates, catalogues, removals, forgetting and rollbacks in any order, beside dicts.

The rows are of users, of guests, of users who have yet to sign in, and of nobody.
"""

import copy
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

import hypersar
from hypersar.cli import main
from hypersar.server.schemas import RecommendBody
from hypersar.server.served import Served
from tests.helpers import listed_items, quick_fit, readable, stored_rows

USERS = [f"person-{name}" for name in ("ab", "cd", "ef", "gh", "ij", "kl")]
SECRETS = dict(
    zip(USERS, ["zqfirst", "zxsecond", "zjthird", "zvfourth", "zkfifth", "zwsixth"], strict=True)
)
ITEMS = [f"item-{n}" for n in range(10)]


def events(count=90):
    """Each session is one person's on one day. A third of its rows are from before signing in."""
    rng, rows = np.random.default_rng(0), []
    # Days, so that some lines are copies of others.
    for day in np.sort(rng.integers(6, size=count)).tolist():
        person = str(rng.choice(["", "guest", *USERS]))
        user = person if person in USERS and rng.random() > 1 / 3 else ""
        query = str(rng.choice(["", "teapot", SECRETS.get(person, "")]))
        time, session = 1_704_067_200.0 + 86_400 * day, person and f"{person} {day}"
        rows.append((user, str(rng.choice(ITEMS)), query, time, session))
    return rows


EVENTS = events()
spans = st.builds(
    lambda start, size: EVENTS[start : start + size], st.integers(0, 80), st.integers(10, 60)
)
cells = st.fixed_dictionaries(
    {}, optional={"title": st.sampled_from(["Cup", "Jug"]), "price": st.sampled_from([1.5, 1200.0])}
)
catalogues = st.dictionaries(st.sampled_from(ITEMS), cells, min_size=1)


@dataclass
class Reference:
    rows: list = field(default_factory=list)
    cells: dict = field(default_factory=dict)
    listed: set = field(default_factory=set)
    removed: set = field(default_factory=set)

    def add_rows(self, rows):
        for row in dict.fromkeys(rows):
            self.rows += [row] * (rows.count(row) - self.rows.count(row))
        new = {item: {} for _, item, *_ in rows if item not in self.cells}
        self.cells, self.listed = self.cells | new, self.listed | (new.keys() - self.removed)

    def remove(self, items):
        self.listed, self.removed = self.listed - items, self.removed | items

    def patch(self, items):
        self.listed, self.removed = self.listed | items.keys(), self.removed - items.keys()
        self.cells |= {item: self.cells.get(item, {}) | own for item, own in items.items()}


def log_frame(rows):
    return pd.DataFrame(rows, columns=["user", "item", "query", "time", "session"])


def item_frame(items):
    rows = [{"item": item, **own} for item, own in items.items()]
    return pd.DataFrame(rows, columns=["item", "title", "price"])


class Shop(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.live, self.now, self.before, self.forgotten = self.folder / "live", None, None, set()
        self.their_sessions = set()

    def teardown(self):
        shutil.rmtree(self.folder)

    def kept(self, rows):
        """Note the forgotten people's sessions among some rows, and return the others' rows."""
        self.their_sessions |= {row[-1] for row in rows if row[0] in self.forgotten}
        return [
            row
            for row in rows
            if row[0] not in self.forgotten and row[-1] not in self.their_sessions
        ]

    def file(self, frame):
        frame.to_csv(self.folder / "export.csv", index=False)
        return self.folder / "export.csv"

    def command(self, change, *arguments):
        """Run a command, and if it replaces the model, make the same change to the reference."""
        manifest = self.live / "model.json"
        old, new = manifest.exists() and manifest.read_bytes(), copy.deepcopy(self.now)
        try:
            main(list(map(str, arguments)))
        except SystemExit:
            assert "--force" not in arguments
            assert manifest.read_bytes() == old
            return
        new = change(new) or new
        self.before = self.before if manifest.read_bytes() == old else self.now
        self.kept(new.rows + (self.now.rows if self.now else []))
        self.now = new

    @initialize(rows=spans, items=catalogues, name=st.sampled_from(["counts", "hypersar"]))
    def first_fit(self, rows, items, name):
        self.fit(rows, items, name, True)

    @rule(
        rows=spans,
        items=catalogues,
        name=st.sampled_from(["counts", "hypersar"]),
        force=st.booleans(),
    )
    def fit(self, rows, items, name, force):
        shutil.rmtree(self.folder / "run", ignore_errors=True)
        options = {"model": name, "emb": "fasttext", "epochs": 1}
        quick_fit(log_frame(rows), items=item_frame(items), **options).save(self.folder / "run")
        fitted = Reference()
        fitted.add_rows(rows)
        fitted.patch(items)
        since = np.quantile([row[3] for row in rows], 0.9)
        recent = {item for _, item, _, time, _ in rows if time >= since}
        if len(recent & items.keys()) > len(recent) / 2:
            fitted.listed = set(items)
        self.command(
            lambda old: fitted.remove(old.removed if old else set()) or fitted,
            "update",
            self.folder / "run",
            "--output",
            self.live,
            *["--force"] * force,
        )

    @rule(rows=spans)
    def add_rows(self, rows):
        kept, path = self.kept(rows), self.file(log_frame(rows))
        self.command(lambda new: new.add_rows(kept), "update", self.live, "--rows", path, "--force")

    @rule(items=catalogues)
    def patch(self, items):
        path = self.file(item_frame(items))
        self.command(lambda new: new.patch(items), "update", self.live, "--items", path, "--force")

    @rule(items=catalogues, force=st.booleans())
    def whole_catalogue(self, items, force):
        def change(new):
            new.patch(items)
            new.cells, new.listed = new.cells | items, set(items)

        self.command(
            change,
            "update",
            self.live,
            "--catalogue",
            self.file(item_frame(items)),
            *["--force"] * force,
        )

    @rule(item=st.sampled_from(ITEMS))
    def remove(self, item):
        known = {item} & self.now.cells.keys()
        self.command(lambda new: new.remove(known), "update", self.live, "--remove", item)
        assert item not in self.now.listed

    @rule(user=st.sampled_from(USERS))
    def forget(self, user):
        self.forgotten.add(user)
        self.command(lambda new: None, "update", self.live, "--forget", user)

    @rule()
    def roll_back(self):
        def change(new):
            earlier = copy.deepcopy(self.before)
            earlier.remove(new.removed)
            return earlier

        self.command(change, "rollback", self.live)

    @rule(item=st.sampled_from(ITEMS))
    def remove_and_roll_back(self, item):
        is_known = item in self.now.cells
        self.remove(item)
        self.roll_back()
        assert not (is_known and item in listed_items(hypersar.load(self.live)))

    @invariant()
    def the_model_is_the_reference_and_gives_nobody_away(self):
        model, now = hypersar.load(self.live), self.now
        assert stored_rows(model) == sorted(row[:-1] for row in self.kept(now.rows))
        assert listed_items(model) == {item: now.cells[item] for item in now.listed}
        said, files = str(answers(Served(model.ranker))), readable(self.live)
        assert not any(word in said for word in (*SECRETS.values(), *self.forgotten))
        # A signed-out query is nobody's until its session is seen with a user.
        held = {row[2] for one in (now, self.before) if one for row in self.kept(one.rows)}
        assert not any(user in files for user in self.forgotten)
        assert not any(
            SECRETS[user] in files for user in self.forgotten if SECRETS[user] not in held
        )


def answers(served):
    model = served.model
    found = [served.query_texts, model.keyphrases.names, model.users.names[served.users("")]]
    for typo in (f"{secret[:-2]}{secret[-1]}{secret[-2]}" for secret in SECRETS.values()):
        found.append(served.recommend(RecommendBody(query=typo, explain=True)))
        try:
            model.keyphrases.number(typo)
        except hypersar.HypersarError as error:
            found.append(error)
    return found


TestShop = Shop.TestCase
TestShop.settings = settings(max_examples=7, stateful_step_count=12)
