def cached_code(folder):
    """Return the files of compiled code that the tuned and the stock back end left in `folder`."""
    return [*folder.glob("fastlearn/*/*"), *folder.rglob("*.nbc")]
