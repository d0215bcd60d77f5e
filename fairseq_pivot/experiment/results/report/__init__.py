"""A run's report: its answer, tables and figures. `page.write_report` is the way in."""
