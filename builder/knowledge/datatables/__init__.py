"""The tables in CSV files and workbooks, with typed columns, and SQL over them.

`readings` has `extraction_process` take a file's tables, and stores them column by column.
`catalog` names the tables of a run, and `descriptions` tells a model of them. `engine` has
`engine_process` load what one query names into SQLite and run it, once `dialect` and `checks` have
mended it.
"""
