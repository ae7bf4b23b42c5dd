"""The one reader of case files, for `regress`, `estimate`, `tune` and `calibrate`.

    file = open_cases(Reader(path, purpose, defaults={"dtype": "int8"}))
    for entry in file.entries:  # a row's fault is in its entry, so the loop can go on
        print(entry.name, entry.error or entry.problem)

Each format's module turns its rows into *fields*, and `Reader` gives the fields their meaning.
"""
