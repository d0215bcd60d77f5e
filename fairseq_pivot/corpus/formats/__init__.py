"""One reader for each file format. A reader takes a file and a `Request`, and yields pairs."""
