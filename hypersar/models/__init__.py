"""Models. Each module named in `conf/model/` has an `Options` dataclass and a `Model` class."""
