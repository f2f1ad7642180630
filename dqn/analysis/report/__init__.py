"""From run folders to one HTML page, with its figures and tables. `build` ties it together."""
