"""The limits of a crawl."""

DEFAULT_PAGES = 2000
MAX_PAGES = 10_000
# In one collection.
MAX_SITES = 50
# In each of a site's two lists.
MAX_PATHS = 100
MAX_DEPTH = 50
MAX_ADDRESS_LENGTH = 1000
MAX_PAGE_BYTES = 10 * 2**20
MAX_FILE_BYTES = 50 * 2**20
MAX_SITE_BYTES = 2 * 2**30
# A crawl visits at most this many addresses for each page that it may keep, and this many more.
ADDRESSES_PER_PAGE = 3
SPARE_ADDRESSES = 100
# Addresses that differ only in a date, and those that differ only in their filters.
MAX_DATE_VARIANTS = 30
MAX_QUERY_VARIANTS = 50
# A longer `Crawl-delay` in robots.txt counts as this.
MAX_CRAWL_DELAY_SECONDS = 60
MAX_SITEMAPS = 100
# Unpacked, as the sitemap protocol has it.
MAX_SITEMAP_BYTES = 50 * 2**20
