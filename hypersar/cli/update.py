"""`hypersar update`: take new rows and items into a saved model, with no training."""

import argparse
from pathlib import Path

import filelock

from hypersar.api.model import Model
from hypersar.storage.model_folder import find_model


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="hypersar update", description=__doc__)
    add = parser.add_argument
    add("run", type=Path, help="a run folder or a saved model")
    add("--rows", type=Path, metavar="FILE", help="more of the log")
    add("--items", type=Path, metavar="FILE", help="new or changed items")
    add("--remove", action="append", default=[], metavar="ITEM", help="never show it; repeatable")
    add("--forget", action="append", default=[], metavar="USER", help="erase them; repeatable")
    add("--output", type=Path, metavar="FOLDER", help="save here, and not in place")
    options = parser.parse_args(arguments)
    if not (options.rows or options.items or options.remove or options.forget or options.output):
        parser.error("give --rows, --items, --remove or --forget")
    folder = find_model(options.run.expanduser())
    target = folder if options.output is None else options.output.expanduser()
    target.mkdir(parents=True, exist_ok=True)
    # Two updates at once would each lose the other's rows.
    with filelock.FileLock(target / ".update.lock"):
        old = Model.load(folder)
        new = old.update(
            options.rows, items=options.items, remove=options.remove, forget=options.forget
        )
        new.save(target)
    rows, items = (now - before for now, before in zip(_size(new), _size(old), strict=True))
    held, listed = _size(new)
    print(f"Saved to {target}: {held:,} rows ({rows:+,}), {listed:,} items ({items:+,}).")


def _size(model: Model) -> tuple[int, int]:
    return len(model.ranker.log), int(model.ranker.catalogue.listed.sum())
