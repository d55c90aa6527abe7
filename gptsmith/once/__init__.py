"""A form that creates something does so once, however often it is sent."""
