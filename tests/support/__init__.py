"""What tests share. The benchmarks use the last four modules, which must not import pytest.

factories      GPTs, documents and chats, made inside the test's own process
servers        a scripted model server and a web API, on threads of the test's process
product        the product as real processes, and a visitor who reaches it over HTTP
sample_files   PDFs, pictures and workbooks
oauth_server   an OAuth 2 server
api_client     requests to /v1 inside the test's process, and pieces of their bodies
function_form  the data of the form for a function
access         who may reach each URL
releases       what each release stored, and the check that it still opens
fast           which tests `make test-fast` leaves out
inline_reader  how `make test-fast` reads a knowledge file with no child process

launcher       starts the product's server, workers and commands on a data folder
services       Redis, PostgreSQL and the stand-in model server, as real processes
processes      starts a process and waits for it
standin        the stand-in model server itself
"""
