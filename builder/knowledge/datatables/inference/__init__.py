"""Works out the tables that people mean by their rows of cells. `extraction` puts it together.

`blocks` finds the tables of a sheet, and `headers` the names of their columns. `outline` and
`totals` tell the rows of data from the others. `columns` gives each column its type, with
`numbers` and `dates`. `figures` and `wording` are for all of them.
"""
