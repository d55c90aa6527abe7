"""The tables in CSV files and workbooks, with typed columns, and SQL over them."""
