"""One module for each language: its `PACK`, and a `READER` if data cannot say it all."""
