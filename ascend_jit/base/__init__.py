"""Types, formats, errors and the table of codes: what every other package builds on."""
