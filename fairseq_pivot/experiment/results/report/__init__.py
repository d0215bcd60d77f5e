"""The report of a run: its answer, tables and figures. `page.render` puts them together."""
