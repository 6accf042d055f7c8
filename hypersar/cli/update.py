"""`hypersar update`: take new rows and items into a saved model, with no training."""

import argparse
from pathlib import Path

from hypersar.api.losses import large_losses
from hypersar.api.replacing import forgotten_by, model_in, replace_model, without_removed
from hypersar.api.update import update, without_people
from hypersar.cli.figures import size_of
from hypersar.data.ids import as_ids
from hypersar.storage.model_folder import find_model, load_ranker, model_folder
from hypersar.util.errors import HypersarError
from hypersar.util.files import held
from hypersar.util.memory import collect_seldom

CHANGES = ("rows", "items", "catalogue", "remove", "forget")


def main(arguments: list[str]) -> None:
    options = _parse(arguments)
    collect_seldom()
    folder = find_model(options.run.expanduser())
    target = folder if options.output is None else model_folder(options.output.expanduser())
    remove, forget = as_ids(options.remove), as_ids(options.forget)
    # Two updates at once would each lose the other's rows.
    with held(target):
        source = load_ranker(folder)
        old = source if target.samefile(folder) else model_in(target)
        start = without_removed(without_people(source, forgotten_by(target)), target)
        new = update(start, options.rows, options.items, options.catalogue, remove, forget)
        if old is not None and not options.force and (losses := large_losses(old, new, remove)):
            raise HypersarError(
                f"The model in {target} is unchanged, as the new one would lose "
                f"{'; '.join(losses)}. Is an export cut short? If this is meant, add --force."
            )
        new = replace_model(target, new, old)
    print(f"Saved to {target}: {size_of(new, source)}.")


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="hypersar update", description=__doc__)
    add = parser.add_argument
    add("run", type=Path, help="a run folder or a saved model")
    add("--rows", type=Path, metavar="FILE", help="more of the log")
    add("--catalogue", type=Path, metavar="FILE", help="every item, as it is now")
    add("--items", type=Path, metavar="FILE", help="only new or changed items")
    add("--remove", action="append", default=[], metavar="ITEM", help="withdraw it; repeatable")
    add("--forget", action="append", default=[], metavar="USER", help="erase them; repeatable")
    add("--output", type=Path, metavar="FOLDER", help="save here, and not in place")
    add("--force", action="store_true", help="replace a model even with one that has lost much")
    options = parser.parse_args(arguments)
    if not (options.output or any(getattr(options, name) for name in CHANGES)):
        parser.error("give --rows, --catalogue, --items, --remove or --forget")
    return options
