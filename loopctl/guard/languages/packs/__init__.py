"""One module for each language: its `PACK`, and a `Reader` if data cannot say it all."""
