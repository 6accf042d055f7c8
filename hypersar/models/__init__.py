"""Models. Each is a `BaseModel` with a tag, and a YAML of that name in `conf/model/`."""
